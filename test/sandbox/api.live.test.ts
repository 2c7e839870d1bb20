import { readFile } from "node:fs/promises";
import { expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { Api } from "../../src/sandbox/api.ts";
import { createNamespace, eventually, kubectl, sandbox } from "../support/index.ts";

it("watches a collection although the cluster's last write went to another", async () => {
  const { clusters, users } = parse(await readFile(sandbox().kubeconfig, "utf8"));
  const ca = Buffer.from(clusters[0].cluster["certificate-authority-data"], "base64").toString();
  const api = new Api({ server: sandbox().server, ca, token: users[0].user.token });
  const stopping = new AbortController();
  onTestFinished(() => {
    stopping.abort();
    return api.close();
  });
  const namespace = await createNamespace();
  const path = `/api/v1/namespaces/${namespace}/limitranges`;
  await api.write("POST", path, { metadata: { name: "watched" }, spec: { limits: [] } });
  await kubectl(["create", "configmap", "later", "--namespace", namespace]);

  const seen: unknown[] = [];
  void api.watch(path, stopping.signal, (object) => seen.push(object));
  await eventually(() => expect(seen).toMatchObject([{ metadata: { name: "watched" } }]));
});
