import type { ComponentChildren, VNode } from "preact";
import { type Deploy, type DeployState, describeContent } from "../../model/deploy.ts";
import type { Tone } from "../data/conditions.ts";
import { useNow } from "../data/load.ts";
import { capitalized, duration, roughly, shortRevision } from "../format.ts";

/** Each state has a shape of its own, so that none depends on colour. */
const states: Record<DeployState, { tone: Tone; shape: string }> = {
  queued: { tone: "plain", shape: "M8 2a6 6 0 1 0 .01 0" },
  running: { tone: "busy", shape: "M8 2a6 6 0 1 1-6 6" },
  waiting: { tone: "busy", shape: "M8 2a6 6 0 1 0 .01 0M8 5v3l2 1.5" },
  succeeded: { tone: "good", shape: "m3 8.5 3.3 3.3L13 4.5" },
  failed: { tone: "bad", shape: "m4 4 8 8m0-8-8 8" },
  cancelled: { tone: "plain", shape: "M8 2a6 6 0 1 0 .01 0M4 12l8-8" },
  superseded: { tone: "plain", shape: "m3.5 4 4 4-4 4m5-8 4 4-4 4" },
};

export function State({ state, children }: { state: DeployState; children?: ComponentChildren }): VNode {
  const { tone, shape } = states[state];
  return (
    <span class={`state ${tone} ${state}`}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={shape} />
      </svg>
      {children ?? capitalized(state)}
    </span>
  );
}

/** For what waits on a person or a freeze, and so will not go on by itself soon. */
export function Held({ children }: { children: ComponentChildren }): VNode {
  return (
    <span class="state warn">
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d="M5.5 3.5v9m5-9v9" />
      </svg>
      {children}
    </span>
  );
}

export function Tag({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`tag ${tone}`}>{children}</span>;
}

export function Revision(
  deploy: Pick<Deploy, "revision" | "subject" | "charts" | "changedOnly">,
): VNode | null {
  const { revision, subject } = deploy;
  if (!revision) return null;
  const text = [describeContent(deploy), subject].filter(Boolean).join(": ");
  return (
    <span class="revision">
      <code title={revision}>{shortRevision(revision)}</code> {text && <bdi title={text}>{text}</bdi>}
    </span>
  );
}

export function Ago({ time }: { time: string }): VNode {
  useNow(5000);
  const ms = Date.now() - Date.parse(time);
  return (
    <time dateTime={time} title={time}>
      {ms < 10_000 ? "just now" : `${roughly(ms)} ago`}
    </time>
  );
}

/** What is left until `time`. */
export function Countdown({ time }: { time: string }): VNode {
  const isNear = Date.parse(time) - Date.now() < 3_600_000;
  useNow(isNear ? 1000 : 30_000);
  const seconds = Math.ceil((Date.parse(time) - Date.now()) / 1000);
  return (
    <time class="countdown" dateTime={time} title={time}>
      {seconds <= 0 ? "a moment" : seconds < 60 ? `${seconds} s` : duration(seconds * 1000)}
    </time>
  );
}

export function Took({ createdAt, finishedAt }: Pick<Deploy, "createdAt" | "finishedAt">): VNode {
  useNow(finishedAt ? 3_600_000 : 1000);
  return <>{duration((finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(createdAt))}</>;
}

/** Names and values. A fact without a value is left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  const known = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
