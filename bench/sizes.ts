import { medianTime, type Row } from "./measure.ts";
import { Repository } from "./repository.ts";
import { Rig } from "./rig.ts";
import { numbered } from "./samples.ts";

const header = (name: string): string =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n`;
const document = (name: string, value: string): string => `${header(name)}  value: "${value}"\n`;

/** Each makes the files of an app that is `size` large in its own way, and differs from run to run. */
const shapes: Record<string, { size: number; files(size: number, value: string): [string, string][] }> = {
  "objects in one file": {
    size: 300,
    files: (size, value) => [
      [
        "all.yaml",
        numbered("a", size)
          .map((name) => document(name, value))
          .join("---\n"),
      ],
    ],
  },
  files: {
    size: 100,
    files: (size, value) => numbered("a", size).map((name) => [`${name}.yaml`, document(name, value)]),
  },
  "keys in one object": {
    size: 2000,
    files: (size, value) => [
      [
        "a.yaml",
        header("a") +
          numbered("key", size)
            .map((key) => `  ${key}: "${value}"\n`)
            .join(""),
      ],
    ],
  },
};

/** A `diff` of a new app passes all four stages and dry-runs every object, but leaves the cluster as it was. */
export async function* sizes(runs: number): AsyncGenerator<Row> {
  yield* await Rig.with(async (rig) => {
    const repository = await Repository.create(await rig.scratch());
    const names = Object.keys(shapes).flatMap((_, at) => [`small-${at}`, `large-${at}`]);
    const apps = names.map((path) => [path, { source: { git: repository.url, path }, cluster: "sandbox" }]);
    const towline = await rig.towline({ apps: Object.fromEntries(apps) });
    let version = 0;
    const rows: Row[] = [];
    for (const [at, [what, { size, files }]] of Object.entries(shapes).entries()) {
      const measure = (app: string, count: number): Promise<number> => {
        const changed = (): string[][] =>
          files(count, `${++version}`).map(([name, text]) => [`${app}/${name}`, text]);
        const prepare = (): Promise<unknown> => repository.commit(Object.fromEntries(changed()));
        return medianTime(() => towline.deploy({ app, kind: "diff" }), { runs: Math.min(runs, 3), prepare });
      };
      const beside = { what: `a tenth`, figure: await measure(`small-${at}`, size) };
      const work = `A diff of ${(10 * size).toLocaleString("en")} ${what}`;
      rows.push({ work, figure: await measure(`large-${at}`, 10 * size), unit: "ms", beside });
    }
    return rows;
  });
}
