import { stringifyJson } from "../../src/model/json.ts";
import { gitRepository, uniqueName } from "../support/index.ts";
import { roleTokens, testServer, testToken } from "../support/server.ts";

export const manifest = (value: string) =>
  stringifyJson({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { value } });

/** A server with the apps `shop` and `bank`, each at `staging` and `production`, and a token `ci` for shop's staging. */
export async function shopServer(setup: Parameters<typeof testServer>[0] = {}) {
  const repository = await gitRepository({ "settings.yaml": manifest("main") });
  const namespace = uniqueName("api");
  const app = (name: string) => ({
    source: { git: repository.url, ref: "main" },
    cluster: "sandbox",
    targets: {
      staging: { namespace: `${namespace}-${name}-s`, allowRefs: ["release/*", "feature/*"] },
      production: { namespace: `${namespace}-${name}-p`, allowRefs: ["release/*"] },
    },
  });
  const tokens = [...roleTokens, testToken("ci", { role: "deployer", apps: ["sh*"], targets: ["staging"] })];
  const rig = await testServer({
    stages: [],
    ...setup,
    tokens: setup.tokens ?? tokens,
    config: { apps: { shop: app("shop"), bank: app("bank") }, ...setup.config },
  });
  const post = (as: string, body: object, headers?: Record<string, string>) =>
    rig.call("POST /api/v1/deploys", { as, body: { app: "shop", target: "staging", ...body }, headers });
  /** Gives the id of the deploy that the request makes. */
  const accepted = async (as: string, body: object = {}): Promise<string> => {
    const { status, json, text } = await post(as, body);
    if (status !== 202) throw new Error(text);
    return json.deploys[0].id;
  };
  return { ...rig, repository, namespace, post, accepted };
}
