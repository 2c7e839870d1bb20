import type { ComponentChildren, VNode } from "preact";
import type { Tone } from "../data/conditions.ts";

interface Props {
  title: string;
  children?: ComponentChildren;
}

/** Screen readers interrupt for an `urgent` one. */
export function Notice({ tone, title, urgent, children }: Props & { tone: Tone; urgent?: boolean }): VNode {
  return (
    <div class={`notice ${tone}`} role={urgent ? "alert" : "note"}>
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Empty({ title, children }: Props): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Loading({ error, what = "Loading" }: { error?: Error | undefined; what?: string }): VNode {
  if (error) return <Empty title="This could not be loaded">{error.message}</Empty>;
  return (
    <div class="empty loading" aria-busy="true">
      {what}…
    </div>
  );
}
