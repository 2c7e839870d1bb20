import { findImageSites } from "../../../src/formats/images/sites.ts";
import { splitApiVersion } from "../../../src/model/identity.ts";
import { resolveStage } from "../../../src/stages/resolve/resolve.ts";
import { BodyReader, putBodies } from "../../../src/store/packs.ts";
import { stageContext, stageServices } from "../../support/stage.ts";

export function placeholder(image: string, latestVersion = "semver()") {
  return `XXXXXbegin_get_image_${btoa(JSON.stringify({ image, latestVersion }))}_end_get_imageXXXXX`;
}

/** A Deployment without pods. `images` are by container name. */
export function deployment(name: string, images: Record<string, string>) {
  const containers = Object.entries(images).map(([name, image]) => ({ name, image }));
  const template = { metadata: { labels: { name } }, spec: { containers } };
  const spec = { replicas: 0, selector: { matchLabels: { name } }, template };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec };
}

export function imagesOf(body): string[] {
  return body.spec.template.spec.containers.map(({ image }) => image);
}

/** A resolve worker, called directly. Two with one `prefix` share Redis. */
export async function resolver({ prefix = undefined as string | undefined, namespace = "shop" } = {}) {
  const services = await stageServices(prefix);
  const stage = resolveStage(services);

  /** Offline unless `options` say otherwise. */
  async function resolve(
    bodies,
    { options = {}, deploy = {}, spec = {}, config = {}, context: own = {} } = {},
  ) {
    const items = bodies.map((body) => [
      {
        identity: {
          group: splitApiVersion(body.apiVersion).group,
          kind: body.kind,
          namespace,
          name: body.metadata.name,
        },
        apiVersion: body.apiVersion,
        origin: { install: "site", file: "deploy/all.yaml" },
        policy: { wave: 0, createOnly: false, keep: false },
        images: findImageSites(body),
      },
      body,
    ]);
    const input = await putBodies(services.blobs, items);
    const context = {
      ...stageContext({ spec, config, deploy: { ...deploy, options: { offline: true, ...options } } }),
      ...own,
    };
    const { output } = await stage(
      { namespace, directories: { site: "deploy" }, objects: input },
      context,
      undefined,
    );
    const reader = new BodyReader(services.blobs);
    const resolved = await Promise.all(output.objects.map((object) => reader.stored(object)));
    return {
      ...output,
      ...context.seen,
      input,
      bodies: resolved,
      chosen: output.images.map(({ reason, resultImage }) => `${reason} ${resultImage}`),
    };
  }

  return { ...services, resolve };
}
