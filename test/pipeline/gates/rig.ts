import { kubectl } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";

/** One app, and three who deploy it: the test itself, a colleague and a webhook. */
export async function team(keys = {}, setup = {}) {
  const own = await testPipeline(setup);
  const other = (trigger) => testPipeline({ ...setup, prefix: own.prefix, stages: [], trigger });
  const colleague = await other({ kind: "cli", by: "colleague" });
  const webhook = await other({ kind: "webhook", by: "github" });
  const shop = await own.app(keys);
  const push = async (content = {}) => webhook.run(await shop.request(content));
  const status = async () => (await own.client.lanes(shop.name))[0];
  return { ...own, shop, colleague, webhook, push, status };
}

export const isWaiting = ({ state }) => state === "waiting";

const setMinReady = (namespace, seconds) =>
  kubectl(["patch", "deployment/web", "-n", namespace, "-p", `{"spec": {"minReadySeconds": ${seconds}}}`]);

/** Keeps the Deployment web's next rollout from finishing, through a field that the app does not set. */
export const pausedWeb = (namespace) => setMinReady(namespace, 500);
export const letRollOut = (namespace) => setMinReady(namespace, 0);
