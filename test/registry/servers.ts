import { createSign, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { fetch, type RequestInit } from "undici";
import { onTestFinished } from "vitest";
import { sha256 } from "../../src/model/digest.ts";
import { tempDirectory } from "../support/files.ts";

/** A loopback server for the current test, which records what it is asked. */
export async function serve(listener: RequestListener) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    listener(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, requests, server, stop };
}

export function answer(response: ServerResponse, status: number, body: unknown = {}, headers = {}) {
  response.writeHead(status, headers).end(JSON.stringify(body));
}

export const account = { username: "bot", password: "s3cret-word" };
const htpasswd = "bot:$2y$04$/IGqmAgRLNjxZKhizlex0eHUhJh750IL67zGHh.LtZhOyWsgd8KD.";

/** CNCF Distribution, storing in memory, with these keys of its config. */
export async function runDistribution(keys: object) {
  const config = JSON.stringify({ version: "0.1", storage: { inmemory: {} }, ...keys });
  const file = join(await tempDirectory({ "config.yml": config }), "config.yml");
  const registry = execa("docker-registry", ["serve", file], { reject: false });
  const host = await new Promise<string>((resolve, reject) => {
    registry.stderr.on("data", (chunk) => {
      const [, address] = /listening on ([\d.:]+)/.exec(String(chunk)) ?? [];
      if (address) resolve(address);
    });
    registry.then(({ stderr }) => reject(new Error(stderr)));
  });
  const stop = async () => {
    registry.kill();
    await registry;
  };
  return { host, stop };
}

/**
 * CNCF Distribution with TLS from a private authority, and basic authentication for `account`.
 * With a `realm`, it wants tokens from there instead, which `sign` makes.
 */
export async function startDistribution(realm?: string) {
  const cwd = await tempDirectory({ htpasswd });
  await execa({ cwd })`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1
    -subj /CN=registry -addext subjectAltName=IP:127.0.0.1,DNS:registry.example.test -keyout key.pem -out ca.pem`;
  const config = {
    auth: realm
      ? { token: { realm, service: "test", issuer: "test", rootcertbundle: join(cwd, "ca.pem") } }
      : { htpasswd: { realm: "test", path: join(cwd, "htpasswd") } },
    http: { addr: "127.0.0.1:0", tls: { certificate: join(cwd, "ca.pem"), key: join(cwd, "key.pem") } },
  };
  const { host, stop } = await runDistribution(config);
  const ca = join(cwd, "ca.pem");
  const [authority, key] = [await readFile(ca, "utf8"), await readFile(join(cwd, "key.pem"))];
  const sign = (name: string, actions: string[]) => {
    const header = { alg: "ES256", x5c: [new X509Certificate(authority).raw.toString("base64")] };
    const claims = {
      iss: "test",
      aud: "test",
      exp: 2 ** 32,
      access: [{ type: "repository", name, actions }],
    };
    const text = [header, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    const signature = createSign("sha256").update(text).sign({ key, dsaEncoding: "ieee-p1363" }, "base64url");
    return `${text}.${signature}`;
  };
  return { host, ca, authority, sign, stop };
}

/** Pushes an index of two platforms under each tag, and gives its digest. `url` ends in `/v2/NAME`. */
export async function pushIndex(url: string, tags: string[], init: RequestInit = {}, content = "") {
  const send = async (
    method: string,
    target: string | URL,
    body?: string,
    type = "application/octet-stream",
  ) => {
    const headers = { ...init.headers, "content-type": type };
    const response = await fetch(target, { ...init, method, body, headers });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${target}: ${response.status} ${text}`);
    return response;
  };
  const describe = (mediaType: string, body: string) => ({
    mediaType,
    digest: `sha256:${sha256(body)}`,
    size: body.length,
  });

  const manifests = [];
  for (const architecture of ["amd64", "arm64"]) {
    const platform = { architecture, os: "linux" };
    const settings = JSON.stringify({ ...platform, author: content });
    const config = describe("application/vnd.oci.image.config.v1+json", settings);
    const upload = new URL((await send("POST", `${url}/blobs/uploads/`)).headers.get("location") ?? "", url);
    upload.searchParams.set("digest", config.digest);
    await send("PUT", upload, settings);
    const mediaType = "application/vnd.oci.image.manifest.v1+json";
    const manifest = JSON.stringify({ schemaVersion: 2, mediaType, config, layers: [] });
    const descriptor = describe(mediaType, manifest);
    await send("PUT", `${url}/manifests/${descriptor.digest}`, manifest, mediaType);
    manifests.push({ ...descriptor, platform });
  }
  const mediaType = "application/vnd.oci.image.index.v1+json";
  const index = JSON.stringify({ schemaVersion: 2, mediaType, manifests });
  for (const tag of tags) await send("PUT", `${url}/manifests/${tag}`, index, mediaType);
  return describe(mediaType, index).digest;
}
