import { writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { currentContext, loadAccess } from "../../../src/kube/auth/kubeconfig.ts";
import { ReadFiles } from "../../../src/kube/auth/read-files.ts";
import { Clusters } from "../../../src/kube/clusters.ts";
import { proxyFromEnvironment } from "../../../src/kube/proxy.ts";
import { UsageError } from "../../../src/model/errors.ts";
import { type Files, tempDirectory, writeFiles } from "../../support/index.ts";
import { failureOf, kubeconfigText } from "../support.ts";

const server = "https://api.example.test";
const plain = kubeconfigText({ server }, { token: "tulip-4471" });

async function machine(files: Files, listed: string[] = [], env = {}) {
  const home = await tempDirectory(files);
  const KUBECONFIG = listed.map((name) => join(home, name)).join(delimiter);
  const environment = { home, env: { KUBECONFIG, ...env }, serviceAccountDirectory: join(home, "account") };
  const load = (context?: string) => loadAccess({ context }, environment, new ReadFiles());
  return { home, environment, load };
}

describe("reading kubeconfigs", () => {
  it("lets the first file of a list win, and skips those that are missing or empty", async () => {
    const { load } = await machine(
      {
        empty: "",
        contexts:
          "contexts: [{name: test, context: {cluster: test, user: other, namespace: shop}}]\nusers: null",
        first: plain,
        second: kubeconfigText({ server: "https://other.example.test" }, { token: "other" }, "other"),
        third: kubeconfigText({ server: "https://late.example.test" }),
      },
      ["missing", "empty", "contexts", "first", "second", "third"],
    );
    expect(await load()).toMatchObject({ server, namespace: "shop", user: { token: "other" } });
    expect(await load("other")).toMatchObject({ server: "https://other.example.test", namespace: "default" });
  });

  it("starts relative paths from the file that holds them", async () => {
    const user = { tokenFile: "../token", exec: { apiVersion: "v", command: "./bin/login" } };
    const { load, home } = await machine({
      ".kube/config": kubeconfigText({ server, "certificate-authority": "ca.pem" }, user),
      ".kube/ca.pem": "authority",
    });
    expect(await load()).toMatchObject({
      ca: "authority",
      user: { tokenFile: join(home, "token"), exec: { command: join(home, ".kube/bin/login") } },
    });
  });

  it.each(
    Object.entries({
      "a byte-order mark and CRLF": `\ufeff${plain.replaceAll("\n", "\r\n")}`,
      "JSON with tabs": JSON.stringify(parse(plain), null, "\t"),
      "JSON with a byte-order mark": `\ufeff${JSON.stringify(parse(plain))}`,
      "UTF-16, as PowerShell writes it": Buffer.from(`\ufeff${plain}`, "utf16le"),
      "a name that looks like a date": plain.replaceAll(": test", ": 2030-01-01"),
      "document markers": `---\n${plain}---\n`,
    }),
  )("takes a file with %s", async (_, text) => {
    const { load } = await machine({ ".kube/config": text });
    expect(await load()).toMatchObject({ server, user: { token: "tulip-4471" } });
  });

  it("keeps a server's path, and supplies a missing scheme as kubectl does", async () => {
    const serverOf = async (cluster: object) =>
      (await (await machine({ ".kube/config": kubeconfigText(cluster) })).load()).server;
    expect(await serverOf({ server: `${server}/k8s/c-1/` })).toBe(`${server}/k8s/c-1`);
    expect(await serverOf({ server: "api.example.test:8001" })).toBe("http://api.example.test:8001");
    expect(await serverOf({ server: "api.example.test", "insecure-skip-tls-verify": true })).toBe(server);
  });

  it.each([
    ["broken YAML", 'users:\n- user:\n    token: "tulip-4471\n  x: [', /config:\d+: invalid YAML/],
    ["an unknown alias", "users: *tulip-4471", /config:1: an alias/],
    ["a wrong type", "users: [{name: a, user: {token: [tulip-4471]}}]", /users\.0\.user\.token/],
    ["other text", "tulip-4471", /is not a kubeconfig/],
    ["no context at all", "", /No cluster is set up/],
    [
      "no current context",
      plain.replace("current-context: test", ""),
      /no current context. Choose one of: test/,
    ],
    ["no server", kubeconfigText({}), /has no server/],
    ["a missing certificate", kubeconfigText({ server, "certificate-authority": "x" }), /x does not exist/],
    ["a bad proxy", kubeconfigText({ server, "proxy-url": "ftp://u:tulip-4471@p.test" }), /proxy/],
  ])("refuses %s, quoting no credential", async (_, text, message) => {
    const error = await failureOf((await machine({ ".kube/config": text })).load());
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain("tulip");
  });
});

describe("the current context", () => {
  const pod = { KUBERNETES_SERVICE_HOST: "2001:db8::1", KUBERNETES_SERVICE_PORT: "6443" };
  const account = { "account/namespace": "tools\n", "account/ca.crt": "authority" };

  it("is a pod's service account, unless a kubeconfig names another", async () => {
    const bare = await machine(account, [], pod);
    expect(await currentContext(undefined, bare.environment)).toBe("in-cluster");
    expect(await bare.load()).toMatchObject({ server: "https://[2001:db8::1]:6443", namespace: "tools" });
    const configured = await machine({ ...account, ".kube/config": plain }, [], pod);
    expect(await currentContext(undefined, configured.environment)).toBe("test");
  });

  it("never falls back from a file that was named", async () => {
    const { home, environment } = await machine({ ...account, ".kube/config": plain }, [], pod);
    await expect(currentContext(join(home, "typo"), environment)).rejects.toThrow(/typo does not exist/);
  });
});

describe("a process's clients", () => {
  it("are kept until the entry, the context or a certificate changes", async () => {
    const text = kubeconfigText({ server, "certificate-authority": "ca.pem" });
    const { home, environment } = await machine({ config: text, "ca.pem": "one", other: plain });
    const clusters = new Clusters(environment);
    const open = (file = "config") =>
      clusters.open("a", { clusters: new Map([["a", { kubeconfig: join(home, file), concurrency: 1 }]]) });

    const [first, concurrent] = await Promise.all([open(), open()]);
    expect(concurrent).toBe(first);
    await writeFile(join(home, "config"), `${text}preferences: {}\n`);
    expect(await open()).toBe(first);
    await writeFiles(home, { "ca.pem": "two" });
    const rotated = await open();
    expect(rotated).not.toBe(first);
    expect(await open("other")).not.toBe(rotated);
    await expect(clusters.open("b", { clusters: new Map() })).rejects.toThrow(/no cluster "b"/);
  });
});

describe("the environment's proxy", () => {
  it.each([
    ["https://api.example.test", "", true],
    ["https://api.example.test", "other.test, EXAMPLE.test", false],
    ["https://api.example.test", ".example.test", false],
    ["https://example.test", "*.example.test", true],
    ["https://badexample.test", "example.test", true],
    ["https://api.example.test:6443", "example.test:443", true],
    ["https://api.example.test", "example.test:443", false],
    ["https://api.example.test", "*", false],
    ["https://192.0.2.7", "192.0.2.0/24", false],
    ["https://192.0.2.7", "198.51.100.0/24,192.0.2.0/99,2.7", true],
    ["https://[2001:db8::1]", "2001:db8::/32", false],
    ["https://127.0.0.1:6443", "", false],
    ["http://api.example.test", "", false],
  ])("for %s with NO_PROXY=%s is used: %s", (url, no_proxy, used) => {
    const proxy = proxyFromEnvironment(new URL(url), { HTTPS_PROXY: "proxy.test:3128", no_proxy });
    expect(proxy).toBe(used ? "proxy.test:3128" : undefined);
  });
});
