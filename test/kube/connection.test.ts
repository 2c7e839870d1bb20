import { readFile } from "node:fs/promises";
import type { RequestListener, ServerResponse } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import { gzipSync } from "node:zlib";
import { execa } from "execa";
import { describe, expect, it } from "vitest";
import { version } from "../../package.json";
import { objectRef } from "../../src/kube/wire.ts";
import { PermanentError, TransientError } from "../../src/model/errors.ts";
import { tempDirectory, writeFiles } from "../support/index.ts";
import { configMap, connect, failureOf, listen, serve, writeKubeconfig } from "./support.ts";

// The sandbox's API server is healthy, recent and takes only bearer tokens. These stand-ins are not.

const ref = objectRef("v1", "ConfigMap", "shop", "web");
const json = (response: ServerResponse, body: object) => response.end(JSON.stringify(body));

const legacyDiscovery: Record<string, object> = {
  "/version": { gitVersion: "v1.24.0" },
  "/api": { kind: "APIVersions", versions: ["v1"] },
  "/api/v1": {
    resources: [
      { name: "configmaps/status", kind: "ConfigMap", namespaced: true },
      { name: "configmaps", kind: "ConfigMap", namespaced: true },
    ],
  },
  "/apis": { kind: "APIGroupList", groups: [] },
};

/** Answers discovery as an old server does, and leaves the rest to `listener`. */
function oldServer(listener: RequestListener, more = {}, prefix = ""): RequestListener {
  return (request, response) => {
    const known = { ...legacyDiscovery, ...more }[request.url?.slice(prefix.length) ?? ""];
    return known ? json(response, known) : listener(request, response);
  };
}

async function clientOf(listener: RequestListener, { user = {}, timeoutMs = 10_000, more = {} } = {}) {
  return connect(await writeKubeconfig({ server: await serve(oldServer(listener, more)) }, user), {
    timeoutMs,
  });
}

describe("a troubled server", () => {
  it("is paused for everyone when it keeps answering 429", async () => {
    let asked = 0;
    const cluster = await clientOf((_, response) => {
      response.writeHead(429, { "retry-after": ++asked < 2 ? "0" : "7" }).end("Too many requests");
    });
    const error = await failureOf(cluster.get(ref));
    expect(error).toBeInstanceOf(TransientError);
    expect(error).toMatchObject({ pause: cluster.limitName, retryAfterMs: 7000 });
    expect(asked).toBe(2);
  });

  it.each([
    ["never answers", () => {}],
    ["stops in the middle of an answer", (response: ServerResponse) => response.write("{")],
  ])("is given up on and paused when it %s", async (_, answer) => {
    const cluster = await clientOf((_, response) => answer(response), { timeoutMs: 300 });
    const error = await failureOf(cluster.get(ref));
    expect(error).toMatchObject({ name: "TransientError", pause: "cluster/test" });
    expect(error.message).toMatch(/Cluster test at .* no answer in 0.3s/);
  });

  it("is left at once on an abort, with the abort's own reason", async () => {
    const abort = new AbortController();
    const cluster = await clientOf(() => abort.abort(new Error("cancelled")));
    expect(await failureOf(cluster.get(ref, { signal: abort.signal }))).toBe(abort.signal.reason);
  });

  it("is retried later after a 503, without a pause", async () => {
    const cluster = await clientOf((_, response) => response.writeHead(503).end("no healthy upstream"));
    const error = await failureOf(cluster.get(ref));
    expect(error).toMatchObject({ name: "TransientError", pause: undefined });
    expect(error.message).toBe("ConfigMap shop/web: cluster test answered 503: no healthy upstream");
  });

  it("is asked again after dropping a connection, unless that could create twice", async () => {
    const methods: unknown[] = [];
    const cluster = await clientOf((request, response) =>
      methods.push(request.method) === 2 ? json(response, {}) : request.socket.destroy(),
    );
    expect(await cluster.get(ref)).toMatchObject({ kind: "ConfigMap" });
    await expect(cluster.create(configMap("shop", "web"), { manager: "test" })).rejects.toThrow(
      TransientError,
    );
    expect(methods).toEqual(["GET", "GET", "POST"]);
  });

  it("never makes an object look absent with a gateway's 404", async () => {
    const cluster = await clientOf((_, response) => response.writeHead(404).end("default backend - 404"));
    await expect(cluster.get(ref)).rejects.toThrow(TransientError);
    await expect(cluster.delete(ref)).rejects.toThrow(TransientError);
  });

  it("is refused for good when it is no Kubernetes API", async () => {
    const server = await serve((_, response) => response.writeHead(404).end("<h1>Not found</h1>"));
    const error = await failureOf((await connect(await writeKubeconfig({ server }))).get(ref));
    expect(error).toBeInstanceOf(PermanentError);
    expect(error.message).toMatch(/cluster test is not a Kubernetes API/);
  });
});

describe("an old server", () => {
  it("is discovered group by group, past an APIService that never answers", async () => {
    const versions = (...names: string[]) => names.map((groupVersion) => ({ groupVersion }));
    const things = { resources: [{ name: "things", kind: "Thing", namespaced: false }] };
    const groups = [
      {
        versions: versions("example.com/v1", "example.com/v2"),
        preferredVersion: versions("example.com/v2")[0],
      },
      { versions: versions("metrics.k8s.io/v1beta1") },
    ];
    const more = { "/apis": { groups }, "/apis/example.com/v1": things, "/apis/example.com/v2": things };
    const cluster = await clientOf(() => {}, { more, timeoutMs: 5000 });
    const { version, kinds } = await cluster.facts();
    expect(version).toBe("v1.24.0");
    expect(kinds.map(({ kind, version }) => `${kind} ${version}`)).toEqual([
      "ConfigMap v1",
      "Thing v1",
      "Thing v2",
    ]);
    expect(await cluster.preferredResource("example.com", "Thing")).toMatchObject({ version: "v2" });
  });
});

describe("a request", () => {
  it("carries the server's path and basic authentication, and takes a compressed answer", async () => {
    const echo: RequestListener = ({ url, headers }, response) =>
      response.setHeader("content-encoding", "gzip").end(gzipSync(JSON.stringify({ url, headers })));
    const server = `${await serve(oldServer(echo, {}, "/k8s/c-1"))}/k8s/c-1/`;
    const cluster = await connect(await writeKubeconfig({ server }, { username: "ada", password: "pw" }));
    expect(await cluster.get(ref)).toMatchObject({
      url: "/k8s/c-1/api/v1/namespaces/shop/configmaps/web",
      headers: {
        authorization: `Basic ${btoa("ada:pw")}`,
        "user-agent": `towline/${version}`,
      },
    });
  });

  it("carries a renewed OIDC token once the kubeconfig's has expired", async () => {
    const jwt = (exp: number) => `e30.${Buffer.from(JSON.stringify({ exp })).toString("base64url")}.x`;
    const fresh = jwt(Math.round(Date.now() / 1000) + 3600);
    const forms: string[] = [];
    const issuer: string = await serve(async (request, response) => {
      if (request.method === "GET") return json(response, { token_endpoint: `${issuer}/token` });
      forms.push(await text(request));
      return json(response, { id_token: fresh });
    });
    const client = { "client-id": "c", "client-secret": "s" };
    const config = { ...client, "idp-issuer-url": issuer, "id-token": jwt(1), "refresh-token": "r" };
    const user = { "auth-provider": { name: "oidc", config } };
    const cluster = await clientOf(({ headers }, response) => json(response, headers), { user });
    expect(await cluster.get(ref)).toMatchObject({ authorization: `Bearer ${fresh}` });
    expect(forms).toEqual(["grant_type=refresh_token&refresh_token=r&client_id=c&client_secret=s"]);
  });

  it("shows a client certificate, from files or from a plugin that replaces it", async () => {
    const directory = await tempDirectory();
    const at = (name: string) => join(directory, name);
    const issue = async (name: string) => {
      const request =
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1";
      await execa("openssl", [
        ...request.split(" "),
        "-subj",
        `/CN=${name}`,
        "-keyout",
        at(`${name}.key`),
        "-out",
        at(name),
      ]);
      return { cert: await readFile(at(name), "utf8"), key: await readFile(at(`${name}.key`), "utf8") };
    };
    const [own, ada, bea] = await Promise.all([issue("server"), issue("ada"), issue("bea")]);
    const api = createServer(
      { ...own, ca: [ada.cert, bea.cert], requestCert: true },
      oldServer(({ socket }, response) => json(response, (socket as TLSSocket).getPeerCertificate().subject)),
    );
    const entry = { server: `https://${await listen(api)}`, "certificate-authority": at("server") };
    const as = async (user: object) => connect(await writeKubeconfig(entry, user));

    const fromFiles = await as({ "client-certificate": at("ada"), "client-key": at("ada.key") });
    expect(await fromFiles.get(ref)).toMatchObject({ CN: "ada" });
    const mismatched = await as({ "client-certificate": at("ada"), "client-key": at("bea.key") });
    await expect(mismatched.get(ref)).rejects.toThrow(PermanentError);

    const fromPlugin = await as({ exec: { apiVersion: "v1", command: "cat", args: [at("issued")] } });
    for (const [CN, { cert, key }] of Object.entries({ ada, bea })) {
      const status = { clientCertificateData: cert, clientKeyData: key, expirationTimestamp: new Date(1) };
      await writeFiles(directory, { issued: JSON.stringify({ status }) });
      expect(await fromPlugin.get(ref)).toMatchObject({ CN });
    }
  });
});
