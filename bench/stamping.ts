import { median, type Row } from "./measure.ts";
import { Repository } from "./repository.ts";
import { Rig } from "./rig.ts";

const counts = { few: 1000, many: 10_000 };

/** `run` is in the text, so that no cache has seen it. */
function templates(count: number, run: number): string {
  const one = (index: number): string => `apiVersion: v1
kind: Service
metadata:
  name: $(app.name)$-${index}
  labels: {run: r${run}, target: $(target.name)$}
spec:
  selector: $(values.selector)$
  ports:
    - port: $(values.ports[?(@.name=="http")].port)$
`;
  return Array.from({ length: count }, (_, index) => one(index)).join("---\n");
}

/** The render stage's own time, with nothing cached. */
export async function* stamping(runs: number): AsyncGenerator<Row> {
  yield await Rig.with(async (rig) => {
    const repository = await Repository.create(await rig.scratch());
    const values = { selector: { app: "$(app.name)$" }, ports: [{ name: "http", port: 80 }] };
    const app = (path: string): object => ({
      source: { git: repository.url, path },
      cluster: "sandbox",
      installs: [{ template: { values } }],
    });
    const towline = await rig.towline({ apps: { few: app("few"), many: app("many") } });

    const once = async (app: keyof typeof counts, run: number): Promise<number> => {
      await repository.commit({ [`${app}/services.yaml`]: templates(counts[app], run) });
      const { stages } = await towline.deploy({ app, kind: "render" });
      if (stages.render?.cached) throw new Error("The render came from the cache.");
      return stages.render?.ms ?? Number.NaN;
    };
    const [few, many]: [number[], number[]] = [[], []];
    for (let run = 0; run <= runs; run++) {
      few.push(await once("few", run));
      many.push(await once("many", run));
    }
    const beside = { what: "1,000 objects", figure: median(few.slice(1)) };
    return { work: "Stamping 10,000 objects", figure: median(many.slice(1)), unit: "ms", beside };
  });
}
