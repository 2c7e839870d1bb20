import { sha256 } from "../../src/model/digest.ts";

export interface Layer {
  content: Buffer | string;
  mediaType?: string;
  annotations?: Record<string, string>;
}

export const imageConfig = "application/vnd.oci.image.config.v1+json";

async function send(
  method: string,
  url: string | URL,
  body?: Buffer | string,
  type = "application/octet-stream",
) {
  const response = await fetch(url, { method, body, headers: { "content-type": type } });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${text}`);
  return response;
}

function baseOf(repository: string) {
  return `http://${repository.replace("/", "/v2/")}`;
}

/** Pushes a blob to `HOST/PATH` in a registry that speaks plain HTTP, and gives its digest. */
export async function pushBlob(repository: string, content: Buffer | string) {
  const base = baseOf(repository);
  const digest = `sha256:${sha256(content)}`;
  const upload = new URL((await send("POST", `${base}/blobs/uploads/`)).headers.get("location") ?? "", base);
  upload.searchParams.set("digest", digest);
  await send("PUT", upload, content);
  return digest;
}

export async function pushManifest(
  repository: string,
  tag: string,
  kind: "manifest" | "index",
  fields: object,
) {
  const mediaType = `application/vnd.oci.image.${kind}.v1+json`;
  const body = JSON.stringify({ schemaVersion: 2, mediaType, ...fields });
  await send("PUT", `${baseOf(repository)}/manifests/${tag}`, body, mediaType);
  return { mediaType, digest: `sha256:${sha256(body)}`, size: body.length };
}

/** Pushes an image of these layers, or with another `configType` an artifact. Gives its descriptor. */
export async function pushLayers(repository: string, tag: string, layers: Layer[], configType = imageConfig) {
  const push = async ({
    content,
    mediaType = "application/vnd.oci.image.layer.v1.tar+gzip",
    annotations,
  }: Layer) => ({
    mediaType,
    digest: await pushBlob(repository, content),
    size: Buffer.byteLength(content),
    annotations,
  });
  return pushManifest(repository, tag, "manifest", {
    config: await push({ content: "{}", mediaType: configType }),
    layers: await Promise.all(layers.map(push)),
  });
}
