import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { LogLine } from "../../model/deploy.ts";
import { clockTime } from "../format.ts";

const tones: Record<LogLine["level"], string> = { debug: "muted", info: "", warn: "warn", error: "bad" };

/** It keeps the last line in view, unless the reader has scrolled up. */
export function Log({ lines }: { lines: LogLine[] }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [lines]);
  return (
    <section>
      <h2>Log</h2>
      <div
        ref={box}
        class="card log"
        role="log"
        aria-label="Log"
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          follows.current = scrollHeight - scrollTop - clientHeight < 24;
        }}
      >
        {lines.length === 0 && <span class="muted">Nothing is logged yet.</span>}
        {lines.map(({ time, stage, level, worker, message }, at) => (
          <div key={at}>
            <time dateTime={time}>{clockTime(time)}</time>
            <span class="muted" title={worker}>
              {stage}
            </span>
            <span class={tones[level]}>{message}</span>
          </div>
        ))}
      </div>
    </section>
  );
}
