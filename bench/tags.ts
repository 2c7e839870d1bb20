import { Agent, request } from "undici";
import { median, type Row } from "./measure.ts";
import { Repository } from "./repository.ts";
import { Rig } from "./rig.ts";
import { deployment } from "./samples.ts";

const manifestType = "application/vnd.oci.image.manifest.v1+json";

async function pushTags(registry: string, name: string, count: number): Promise<void> {
  const config = {
    mediaType: "application/vnd.oci.empty.v1+json",
    digest: `sha256:${"0".repeat(64)}`,
    size: 2,
  };
  const body = JSON.stringify({ schemaVersion: 2, mediaType: manifestType, config, layers: [] });
  const dispatcher = new Agent();
  for (let n = 0; n < count; n++) {
    const url = `http://${registry}/v2/${name}/manifests/1.${n}.0`;
    const reply = await request(url, {
      method: "PUT",
      body,
      headers: { "content-type": manifestType },
      dispatcher,
    });
    const answer = await reply.body.text();
    if (reply.statusCode !== 201) throw new Error(`The registry refused a tag: ${answer}`);
  }
  await dispatcher.close();
}

/** The resolve stage's own time, with the tag list cached, for a small repository and a huge one. */
export async function* tags(runs: number): AsyncGenerator<Row> {
  yield await Rig.with(async (rig) => {
    const { registry } = rig.sandbox;
    const repository = await Repository.create(await rig.scratch());
    const counts = { few: 50, many: 50_000 };
    const apps: Record<string, object> = {};
    for (const [name, count] of Object.entries(counts)) {
      await pushTags(registry, name, count);
      await repository.commit({ [`${name}/web.json`]: deployment(`${registry}/${name}`) });
      apps[name] = {
        source: { git: repository.url, path: name },
        cluster: "sandbox",
        images: [{ image: `${registry}/${name}` }],
      };
    }
    const towline = await rig.towline({ apps });

    // A stage's time is in whole milliseconds, so each figure sums twenty.
    const twenty = async (app: keyof typeof counts): Promise<number> => {
      let sum = 0;
      for (let n = 0; n < 20; n++) {
        const { images, stages } = await towline.deploy({ app, kind: "render" });
        if (!images[0]?.resultImage.endsWith(`:1.${counts[app] - 1}.0`))
          throw new Error("The wrong tag was chosen.");
        sum += stages.resolve?.ms ?? Number.NaN;
      }
      return sum / 20;
    };
    const [few, many]: [number[], number[]] = [[], []];
    for (let run = 0; run <= runs; run++) {
      few.push(await twenty("few"));
      many.push(await twenty("many"));
    }
    const beside = { what: "50 tags", figure: median(few.slice(1)) };
    return { work: "A warm resolve among 50,000 tags", figure: median(many.slice(1)), unit: "ms", beside };
  });
}
