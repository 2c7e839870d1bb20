import { expect } from "vitest";
import { isFinal } from "../../src/model/deploy.ts";
import { eventually, uniqueName } from "../support/index.ts";
import type { PipelineSetup } from "../support/pipeline.ts";
import { testServer } from "../support/server.ts";
import { allWebhooks, type Sent } from "../support/webhooks.ts";

export const file = (object: object) => ({ "objects.yaml": JSON.stringify(object) });

/** A server with every webhook on, and these apps in a namespace each. */
export async function serverWith(apps: Record<string, object>, setup: PipelineSetup = {}) {
  const { prefix = uniqueName("triggers") } = setup;
  const namespace = (app: string) => `${prefix}-${app}`;
  const placed = Object.entries(apps).map(([app, keys]) => [
    app,
    { cluster: "sandbox", namespace: namespace(app), wait: false, ...keys },
  ]);
  const config = { webhooks: allWebhooks, apps: Object.fromEntries(placed), ...setup.config };
  const rig = await testServer({ ...setup, prefix, config });

  /** Sends a delivery and gives the deploys that it made, once they are final. */
  async function deliver(sent: Sent) {
    const { status, json } = await rig.call(...sent);
    expect(status, JSON.stringify(json)).toBe(202);
    return Promise.all<Awaited<ReturnType<typeof rig.until>>>(json.deploys.map(({ id }) => rig.until(id)));
  }

  /** The app's history, once nothing in it is unfinished. */
  const settled = (app: string) =>
    eventually(async () => {
      const history = await rig.client.list({ app });
      expect(history.filter(({ state }) => !isFinal(state))).toEqual([]);
      return history;
    });

  return { ...rig, namespace, deliver, settled };
}
