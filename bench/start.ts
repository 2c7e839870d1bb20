import { execa } from "execa";
import { medianTime, type Row } from "./measure.ts";
import { executable } from "./rig.ts";

export async function* start(runs: number): AsyncGenerator<Row> {
  const node = (...args: string[]): Promise<number> => medianTime(() => execa("node", args), { runs });
  const beside = { what: "a bare node", figure: await node("--eval", "") };
  yield { work: "towline --help", figure: await node(executable, "--help"), unit: "ms", beside };
}
