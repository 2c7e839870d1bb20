import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Facts, metrics, routes } from "./interface.ts";
import { deployment, release } from "./manifests.ts";
import { access, type Json, repositoryUrl, type Site, until } from "./site.ts";

export interface TourPlace {
  kubeconfig: string;
  redis: { url: string; prefix: string };
  namespace: string;
  /** The directory of an OLM bundle. */
  bundle: string;
}

/** Takes an app through its life with each command, and gives what that showed of the interface. */
export async function tour(site: Site, { kubeconfig, redis, namespace, bundle }: TourPlace) {
  const [output, notifications] = [new Facts(), new Facts()];
  const told = new Set<string>();
  const receiver = createServer(async (request, response) => {
    const body = JSON.parse(await text(request));
    const name = `${body.event}(${body.deploy.kind})`;
    notifications.addValue(name, body);
    notifications.add(
      `${name} headers`,
      ...Object.keys(request.headers).filter((key) => key.startsWith("x-towline")),
    );
    told.add(name);
    response.end();
  }).listen(0, "127.0.0.1");
  await once(receiver, "listening");
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;

  const app = (ref: string) => ({
    source: { git: repositoryUrl(site.options.name), ref },
    cluster: "staging",
    namespace,
  });
  async function note(name: string, args: string[], status = 0): Promise<Json> {
    const document = await site.json(args, status);
    output.addValue(name, document);
    return document;
  }

  async function lifeOfShop() {
    const hook = {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "hook", annotations: { "helm.sh/hook": "pre-upgrade" } },
    };
    await site.request({ app: "shop" });
    await site.commit({ branch: "shop", files: release("shop", "v2", deployment("shop"), hook) });
    await note("diff", ["diff", "shop"], 1);
    const image = "registry.example.com/web=registry.example.com/web:2.0";
    const { id } = (await note("deploy", ["deploy", "shop", "--ref", "shop", "-F", image])).deploys[0];
    await Promise.all([
      note("images", ["images", "shop"]),
      note("logs", ["logs", id]),
      note("status(id)", ["status", id]),
    ]);
    await note("suspend", ["suspend", "shop", "--reason", "Stocktaking"]);
    await note("status(drift)", ["status", "shop", "--drift"]);
    await note("resume", ["resume", "shop"]);
    await note("rollback", ["rollback", "shop"]);
    await note("history", ["history", "shop"]);
    await note("delete", ["delete", "shop", "--yes"]);
  }

  async function lifeOfCart() {
    const failed = (await note("deploy(failed)", ["deploy", "cart"], 1)).deploys[0];
    await note("retry(failed)", ["retry", failed.id], 1);
    await site.commit({ branch: "cart", files: release("cart", "v1") });
    await site.request({ app: "cart" });
    await note("status", ["status", "cart"]);
    // Only the envelope is Towline's: the items are the user's objects.
    const { items, ...list } = await site.json(["render", "cart"]);
    output.addValue("render", { ...list, items: items.map(() => ({})) });
    await note("deps", ["deps", "cart"]);
    await note("error", ["deploy", "nothing"], 2);
    await note("check", ["check"]);
    await note("bundle-inspect", ["bundle", "inspect", bundle]);
    await note("bundle-validate", ["bundle", "validate", bundle]);
  }

  try {
    await site.commit(
      { branch: "shop", files: release("shop", "v1", deployment("shop")) },
      { branch: "cart", files: { "objects.yaml": "kind: [" } },
    );
    await site.configure({
      ...access,
      server: { ...access.server, publicUrl: "https://towline.example.com" },
      redis,
      clusters: { staging: { kubeconfig } },
      notifications: [
        { kind: "webhook", url, secret: "signed", states: ["succeeded", "failed", "cancelled"] },
      ],
      apps: { shop: app("shop"), cart: app("cart") },
    });

    // With no worker yet, the deploy is still queued when it is cancelled, so its keys are the same each time.
    const { id } = (await note("deploy(detach)", ["deploy", "shop", "--detach"])).deploys[0];
    await note("cancel", ["cancel", id]);
    const server = await site.serve("--json");
    const lives = await Promise.allSettled([lifeOfShop(), lifeOfCart()]);
    for (const life of lives) if (life.status === "rejected") throw life.reason;
    await until("the last notification", () => told.has("deploy.succeeded(delete)"));
    const served = { routes: await routes(site), metrics: await metrics(site) };
    const worker = site.start(["worker", "apply", "--json"]);
    await worker.prints(/(ready)/i);
    output.addValue("worker", JSON.parse((await worker.stop()).stdout));
    output.addValue("serve", JSON.parse((await server.stop()).stdout));
    return { ...served, output: output.offer(), notifications: notifications.offer() };
  } finally {
    receiver.close().closeAllConnections();
  }
}
