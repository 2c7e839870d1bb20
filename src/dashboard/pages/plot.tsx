import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PoolStep } from "../../model/statistics.ts";
import { clockTime } from "../format.ts";

export interface Measure {
  name: string;
  of(step: PoolStep): number | undefined;
  /** The part of the value that is drawn as a fault. */
  faults?(step: PoolStep): number;
  show(value: number): string;
}

interface Props {
  measure: Measure;
  steps: PoolStep[];
  /** The value of a full bar. The four pools share it, so that they compare at a glance. */
  top: number;
  headline: string;
}

const height = 40;

export function Plot({ measure, steps, top, headline }: Props): VNode {
  const [pointed, setPointed] = useState<number>();
  const step = pointed === undefined ? undefined : steps[pointed];
  const peak = Math.max(0, ...steps.map((one) => measure.of(one) ?? 0));
  const bars = (measureOf: (step: PoolStep) => number | undefined): string =>
    steps
      .map((one, at) => [at, measureOf(one) ?? 0] as const)
      .map(([at, value]) =>
        value > 0 ? `M${at + 0.5} ${height}v-${Math.max(1.5, (value / top) * height)}` : "",
      )
      .join("");
  return (
    <figure class="plot">
      <figcaption>
        <span class="muted">{step ? clockTime(step.time) : measure.name}</span>
        <b>{step ? measure.show(measure.of(step) ?? 0) : headline}</b>
      </figcaption>
      <svg
        viewBox={`0 0 ${steps.length} ${height}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${measure.name}, at most ${measure.show(peak)}`}
        onPointerMove={({ currentTarget, clientX }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          setPointed(Math.floor(((clientX - left) / width) * steps.length));
        }}
        onPointerLeave={() => setPointed(undefined)}
      >
        {pointed !== undefined && <path class="pointed" d={`M${pointed + 0.5} 0v${height}`} />}
        <path d={bars(measure.of)} />
        {measure.faults && <path class="faults" d={bars(measure.faults)} />}
      </svg>
      {peak > 0 && <small class="muted">peak {measure.show(peak)}</small>}
    </figure>
  );
}
