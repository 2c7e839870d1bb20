import { useEffect, useState } from "preact/hooks";
import { rememberScroll, useScrollRestoration } from "./place.ts";

type Query = Record<string, string | undefined>;

export const appPath = (app: string): string => `/apps/${encodeURIComponent(app)}`;

export const lanePath = ({ app, target }: { app: string; target: string }): string =>
  `${appPath(app)}/${encodeURIComponent(target)}`;

export const deployPath = (id: string): string => `/deploys/${encodeURIComponent(id)}`;

export const rolloutPath = (id: string): string => `/rollouts/${encodeURIComponent(id)}`;

/** Bull Board's pages, which the server renders. */
export const isQueuesPath = (path: string): boolean => /^\/queues(?:\/|$)/.test(path);

/** `path` with `query` added. An empty value removes its key. */
export function withQuery(path: string, query: Query): string {
  const url = new URL(path, location.origin);
  for (const [key, value] of Object.entries(query)) {
    if (value) url.searchParams.set(key, value);
    else url.searchParams.delete(key);
  }
  return url.pathname + url.search;
}

export const hereWith = (query: Query): string => withQuery(location.pathname + location.search, query);

export function navigate(path: string, how: "pushState" | "replaceState" = "pushState"): void {
  const before = location.pathname;
  rememberScroll();
  history[how](null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
  if (location.pathname === before) return;
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
}

export function useLocation(): URL {
  const [, setHref] = useState(location.href);
  useEffect(() => {
    const update = (): void => setHref(location.href);
    addEventListener("popstate", update);
    update();
    return () => removeEventListener("popstate", update);
  }, []);
  useScrollRestoration(location.href);
  return new URL(location.href);
}

/** Makes plain links change the page without loading it again. */
export function followLinks(): void {
  addEventListener("beforeunload", rememberScroll);
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    if (link.origin !== location.origin || link.hash || isQueuesPath(link.pathname)) return;
    event.preventDefault();
    navigate(link.pathname + link.search);
  });
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Towline`;
  }, [title]);
}
