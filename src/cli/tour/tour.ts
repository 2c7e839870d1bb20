import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { HttpClient } from "../../client/http-client.ts";
import type { Deploy } from "../../model/deploy.ts";
import { PermanentError } from "../../model/errors.ts";
import { kinds } from "../../model/kinds.ts";
import { awaitsApproval } from "../output/approvals.ts";
import type { Terminal } from "../output/terminal.ts";
import { styled } from "../output/text.ts";
import { type Deploys, Shop } from "./shop.ts";
import type { Site } from "./site.ts";

const patienceMs = 120_000;

/**
 * Deploys an app by hand, rolls a commit out from staging to production, and shows the app heal after a hand edit. It
 * leaves the server running, with a new image that waits for approval.
 */
export async function takeTour(site: Site, terminal: Terminal): Promise<void> {
  const say = (text: string): void => terminal.print(["", [styled("bold", text)]]);
  const show = async (args: string[], status = 0): Promise<void> => {
    terminal.print([[styled("cyan", `$ towline ${args.join(" ")}`)]]);
    await site.towline(args, status);
  };
  const showStaging = async (route: string, { staging, production }: Deploys): Promise<void> => {
    terminal.print([
      [styled("cyan", `POST /webhooks/${route}`), ` → 202, deploys ${staging} and ${production}`],
    ]);
    await awaitDeploy(site, staging);
    await show(["status", staging]);
  };

  const shop = new Shop(site);
  await shop.create("1.0");
  const config = await writeConfig(site, shop);
  say("A git repository holds a Kustomize app, and towline.yaml says where it runs.");
  terminal.print([config.trimEnd()]);

  say("The server takes requests and webhooks, and runs the four pools of workers and a watcher.");
  terminal.print([[styled("cyan", "$ towline serve &")]]);
  await site.startServer();

  say("The first deploy creates the app's objects in staging, and waits until they are ready.");
  await show(["deploy", "shop", "-t", "staging"]);

  await shop.commit("Run two replicas", /^spec:$/m, "spec:\n  replicas: 2");
  say("A commit asks for a second replica. This is what a deploy would do.");
  await show(["diff", "shop", "-t", "staging"], 1);

  say("Production refuses that commit, since staging has not run it.");
  await show(["deploy", "shop", "-t", "production"], 1);

  say("The demo sends the signed webhook that GitHub would. A rollout begins, and writes only what changed.");
  const commit = await shop.announceCommit();
  await showStaging("github", commit);

  say("Staging must stay healthy for its soak. Then production waits for an approval, with its diff ready.");
  await awaitDeploy(site, commit.production, awaitsApproval);
  await show(["rollouts", "shop"]);
  await show(["status", commit.production]);

  say("The approval promotes that very commit, with the image that staging ran.");
  await show(["approve", commit.production]);
  await awaitDeploy(site, commit.production);
  await show(["status", "shop"]);

  await shop.pushImage("1.1");
  say("Version 1.1 of the image is pushed, and the demo sends a registry's webhook. It needs no commit.");
  const image = await shop.announceImage("1.1");
  await showStaging("registry", image);
  await show(["images", "shop", "-t", "staging", "--simple"]);
  await awaitDeploy(site, image.production, awaitsApproval);

  say("Towline remembers what runs where, and how it got there.");
  await show(["history", "shop"]);

  const breakage = [
    "set",
    "image",
    "deployment",
    "--all",
    `*=${shop.image}:crash`,
    "--namespace=shop-staging",
  ];
  say("Someone sets an image by hand, and it crashes. The watcher sees the edit, and has it put right.");
  terminal.print([[styled("cyan", `$ kubectl ${breakage.join(" ").replace(/\*=\S+/, "'$&'")}`)]]);
  await site.run("kubectl", [...breakage, `--kubeconfig=${site.parts.sandbox.kubeconfig}`]);
  await show(["status", await awaitHealing(site)]);
  await show(["status", "shop"]);

  say("Version 1.1 still waits for production. That approval is left to you.");
  await show(["approvals"]);
  if (terminal.json) terminal.result(JSON.parse(await site.towline(["history", "shop", "--json"])));
}

async function writeConfig(site: Site, { url, image, secret }: Shop): Promise<string> {
  const { kubeconfig, registry } = site.parts.sandbox;
  const shop = {
    source: { git: url },
    images: [{ image, range: "^1" }],
    cluster: "sandbox",
    drift: { correct: true },
    targets: {
      staging: { namespace: "shop-staging", source: { path: "overlays/staging" } },
      production: { namespace: "shop-production", source: { path: "overlays/production" } },
    },
    rollout: {
      steps: [
        { targets: ["staging"], soak: "2s" },
        { targets: ["production"], approval: { count: 1 } },
      ],
    },
  };
  const config = stringify({
    redis: { url: await site.startRedis() },
    webhooks: { github: { secret }, registry: { secret } },
    clusters: { sandbox: { kubeconfig } },
    registries: { [registry]: { insecure: true } },
    apps: { shop },
  });
  await writeFile(join(site.directory, "towline.yaml"), config);
  return config;
}

/** Stops the demo if the deploy ends, or two minutes pass, before it is as wanted. */
async function awaitDeploy(
  { url, parts }: Site,
  id: string,
  isWanted = ({ state }: Deploy): boolean => state === "succeeded",
): Promise<void> {
  const client = new HttpClient({ url });
  const timeout = AbortSignal.timeout(patienceMs);
  for await (const event of client.events(id, { signal: AbortSignal.any([parts.signal, timeout]) }))
    if (event.type === "deploy" && isWanted(event.deploy)) return;
  parts.signal.throwIfAborted();
  const { state, error, reason, waitingFor } = await client.get(id);
  const why = error?.message ?? reason ?? (waitingFor ? `It waits for ${waitingFor}.` : "");
  throw new PermanentError(
    `The demo stopped: deploy ${id} is ${state}${timeout.aborted ? " after two minutes" : ""}. ${why}`.trim(),
  );
}

/** Gives the id of the correction, once the app is healthy after it. */
async function awaitHealing({ url, parts: { signal } }: Site): Promise<string> {
  const client = new HttpClient({ url });
  for (
    const began = performance.now();
    performance.now() - began < patienceMs;
    await sleep(50, 0, { signal })
  ) {
    const { latest, health, drift } =
      (await client.lanes("shop")).find(({ target }) => target === "staging") ?? {};
    const isCorrected = latest?.state === "succeeded" && kinds[latest.kind].purpose === "drift";
    if (isCorrected && health?.state === "healthy" && drift?.state === "clean") return latest.id;
  }
  throw new PermanentError("The demo stopped: the hand edit was not put right within two minutes.");
}
