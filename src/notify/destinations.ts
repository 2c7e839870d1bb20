import type { Config, NotificationConfig } from "../config/config.ts";
import { AlertState, httpUrlRule, isHttpUrl } from "../config/schema/notifications.ts";
import { UsageError } from "../model/errors.ts";
import { matchesAny } from "../model/pattern.ts";
import { headlineOf, type News } from "./news.ts";

export function wants({ states, apps, targets }: NotificationConfig, news: News): boolean {
  const headline = headlineOf(news);
  return (
    states.some((state) => state === headline.state) &&
    matchesAny(apps, headline.app) &&
    headline.targets.some((target) => matchesAny(targets, target))
  );
}

export function wantsAlerts({ states }: NotificationConfig): boolean {
  return states.some((state) => AlertState.safeParse(state).success);
}

export function urlOf({ name, url }: NotificationConfig): URL {
  const text = url.reveal().trim();
  if (isHttpUrl(text)) return new URL(text);
  throw new UsageError(`${name}.url ${httpUrlRule}`);
}

/** Refuses a config whose notifications this process could never send. */
export function checkNotifications({ notifications }: Config): void {
  for (const notification of notifications) {
    urlOf(notification);
    if (notification.secret?.reveal().trim() === "")
      throw new UsageError(`${notification.name}.secret is empty, so anyone could sign with it.`);
  }
}
