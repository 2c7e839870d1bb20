import { chmod, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { connect as dial } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { runExecPlugin } from "../../../src/kube/auth/exec-plugin.ts";
import type { Cluster } from "../../../src/kube/cluster.ts";
import { Clusters } from "../../../src/kube/clusters.ts";
import { PermanentError, TransientError } from "../../../src/model/errors.ts";
import { valueAt } from "../../../src/model/json.ts";
import { createNamespace, limitedKubeconfig, sandbox, tempDirectory } from "../../support/index.ts";
import { administrator, connect, failureOf, listen, writeKubeconfig } from "../support.ts";

const apiVersion = "client.authentication.k8s.io/v1";

async function whoAmI(cluster: Cluster) {
  const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  return valueAt(await cluster.create(review, { manager: "test" }), ["status", "userInfo"]);
}

async function connectWith(clusterChanges: object, userChanges: object = {}) {
  const { cluster, user } = await administrator();
  return connect(await writeKubeconfig({ ...cluster, ...clusterChanges }, { ...user, ...userChanges }));
}

/** `script` is a shell script. Each of its runs leaves a line with what it was told. */
async function withPlugin(script: string, exec: object = {}, terminal?: object) {
  const { cluster, user } = await administrator();
  const env = [{ name: "TOKEN", value: user.token }];
  const kubeconfig = await writeKubeconfig(
    cluster,
    { exec: { apiVersion, command: "./login", env, ...exec } },
    { login: `#!/bin/sh\ncd "$(dirname "$0")"\nprintf '%s\\n' "$KUBERNETES_EXEC_INFO" >> runs\n${script}` },
  );
  await chmod(join(dirname(kubeconfig), "login"), 0o755);
  const runs = async () => (await readFile(join(dirname(kubeconfig), "runs"), "utf8")).trim().split("\n");
  return { cluster: await connect(kubeconfig, { terminal }), runs, directory: dirname(kubeconfig) };
}

describe("credentials", () => {
  it("impersonate a user with groups, a uid and extras", async () => {
    const extra = { "example.com/team": ["a", "b"] };
    const as = { as: "ada", "as-uid": "7", "as-groups": ["dev", "ops"], "as-user-extra": extra };
    expect(await whoAmI(await connectWith({}, as))).toEqual({
      username: "ada",
      uid: "7",
      groups: ["dev", "ops", "system:authenticated"],
      extra,
    });
  });

  it("follow a service account's token as it is rotated", async () => {
    const namespace = await createNamespace();
    const { token, user } = await limitedKubeconfig(namespace);
    const home = await tempDirectory({ namespace, token: "expired", "ca.crt": (await administrator()).ca });
    const { hostname, port } = new URL(sandbox().server);
    const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
    const clusters = new Clusters({ env, home, serviceAccountDirectory: home });
    onTestFinished(() => clusters.close());
    const cluster = await clusters.open("here", { clusters: new Map([["here", { concurrency: 1 }]]) });

    await expect(cluster.facts()).rejects.toThrow(/credentials were refused.*cluster here/);
    await writeFile(join(home, "token"), `${token}\n`);
    expect(await whoAmI(cluster)).toMatchObject({ username: user });
    expect(cluster.namespace).toBe(namespace);
  });

  it("are not quoted when they cannot be sent", async () => {
    const error = await failureOf((await connectWith({}, { token: "tulip\n4471" })).facts());
    expect(error).toBeInstanceOf(PermanentError);
    expect(error.message).not.toContain("tulip");
  });
});

describe("an exec plugin", () => {
  const printing = (more = "") => `printf '{"status": {"token": "%s"${more}}}' "$TOKEN"`;

  it("runs once for many requests, and learns of the cluster if it asks", async () => {
    const { cluster, runs } = await withPlugin(printing(), { provideClusterInfo: true });
    await Promise.all([whoAmI(cluster), whoAmI(cluster), cluster.facts()]);
    expect((await runs()).map((run) => JSON.parse(run))).toEqual([
      {
        apiVersion,
        kind: "ExecCredential",
        spec: { interactive: false, cluster: (await administrator()).cluster },
      },
    ]);
  });

  it("runs again when its token has expired", async () => {
    const { cluster, runs } = await withPlugin(printing(', "expirationTimestamp": "2020-01-01T00:00:00Z"'));
    await whoAmI(cluster);
    const before = (await runs()).length;
    await whoAmI(cluster);
    expect(await runs()).toHaveLength(before + 1);
  });

  it("runs again when its token is refused", async () => {
    const { cluster, runs } = await withPlugin(`[ -e again ] || TOKEN=revoked\ntouch again\n${printing()}`);
    expect(await whoAmI(cluster)).toMatchObject({ username: "admin" });
    expect(await runs()).toHaveLength(2);
  });

  it.each([
    [
      "fails",
      "echo session expired >&2; exit 3",
      {},
      PermanentError,
      /login for cluster test failed \(3\). session/,
    ],
    ["needs a terminal", "", { interactiveMode: "Always" }, PermanentError, /needs a terminal/],
    ["loses the network", "echo i/o timeout >&2; exit 1", {}, TransientError, /i\/o timeout/],
    ["prints something else", "echo tulip-4471", {}, PermanentError, /printed no ExecCredential/],
    [
      "is missing",
      "",
      { command: "./none", installHint: "Ask ops." },
      PermanentError,
      /not installed. Ask ops/,
    ],
  ])("is named when it %s", async (_, script, exec, type, message) => {
    const error = await failureOf((await withPlugin(script, exec)).cluster.facts());
    expect(error).toBeInstanceOf(type);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain("tulip");
  });

  const showing = (show: (text: string) => void, takesInput = false) => ({
    takesInput,
    lend: (_, work) => work(show),
  });

  it("shows its prompt while it waits for the user, and never its token", async () => {
    let shown = "";
    const { cluster, directory } = await withPlugin(
      `mkfifo answer; printf 'Enter the code WDJB: ' >&2; read line < answer\n${printing()}`,
      {},
      showing((text) => {
        shown += text;
        void writeFile(join(directory, "answer"), "done\n");
      }),
    );
    expect(await whoAmI(cluster)).toMatchObject({ username: "admin" });
    expect(shown).toBe("Enter the code WDJB: ");
  });

  it.each([
    ["Always", true],
    ["IfAvailable", true],
    ["Never", false],
  ])(
    "with the interactiveMode %s is told at a terminal that it is interactive: %s",
    async (interactiveMode, interactive) => {
      const { cluster, runs } = await withPlugin(
        printing(),
        { interactiveMode },
        showing(() => {}, true),
      );
      await whoAmI(cluster);
      expect(JSON.parse((await runs())[0]).spec).toEqual({ interactive });
    },
  );

  it("is stopped when it hangs", async () => {
    const run = {
      cluster: "test",
      access: {} as never,
      signal: new AbortController().signal,
      timeoutMs: 100,
    };
    const error = await failureOf(
      runExecPlugin({ apiVersion, command: "sleep", args: ["60"], env: [] }, run),
    );
    expect(error).toBeInstanceOf(TransientError);
    expect(error.message).toContain("did not finish");
  });
});

describe("the way to the server", () => {
  const noAuthority = { "certificate-authority-data": undefined };

  it.each([
    ["another name that the certificate has", { "tls-server-name": "kubernetes.default" }],
    ["another address that it has", { "tls-server-name": "10.0.0.1" }],
    ["no check at all", { ...noAuthority, "insecure-skip-tls-verify": true }],
  ])("may rest on %s", async (_, changes) => {
    expect(await whoAmI(await connectWith(changes))).toMatchObject({ username: "admin" });
  });

  it.each([
    ["an address that the certificate lacks", { "tls-server-name": "192.0.2.1" }],
    ["an unknown authority", noAuthority],
    ["a name that the certificate lacks", { "tls-server-name": "other.example.test" }],
  ])("fails for good on %s", async (_, changes) => {
    const error = await failureOf((await connectWith(changes)).facts());
    expect(error).toBeInstanceOf(PermanentError);
    expect(error.message).toMatch(/Cluster test at .* has no trusted connection/);
  });

  it("goes through proxy-url, and still checks the certificate", async () => {
    const { hostname, port, host } = new URL(sandbox().server);
    const tunnels = new Set<string>();
    const proxy = createServer().on("connect", (request, client) => {
      tunnels.add(`${request.url} ${request.headers["proxy-authorization"]}`);
      const upstream = dial(Number(port), hostname, () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
      client.on("error", () => upstream.destroy()).pipe(upstream);
      upstream.on("error", () => client.destroy()).pipe(client);
    });
    const through = { "proxy-url": `http://ada:secret@${await listen(proxy)}` };

    expect(await whoAmI(await connectWith(through))).toMatchObject({ username: "admin" });
    expect([...tunnels]).toEqual([`${host} Basic ${btoa("ada:secret")}`]);
    const misnamed = await connectWith({ ...through, "tls-server-name": "other.example.test" });
    await expect(misnamed.facts()).rejects.toThrow(/no trusted connection/);
  });
});
