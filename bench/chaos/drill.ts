import { objectRef } from "../../src/kube/wire.ts";
import { until } from "../rig.ts";
import { ambush, plots } from "./ambush.ts";
import { readHoldings } from "./checks.ts";
import { passwordAt } from "./content.ts";
import { inspect, type Scene } from "./inspection.ts";

/** Breaks every promise on purpose, on a site that has kept them. Gives a line for each check that does not notice. */
export async function drill(scene: Scene): Promise<string[]> {
  const { site, traffic, cluster } = scene;
  const [overwritten, tampered, broken] = site.lanes;
  if (!overwritten || !tampered || !broken) throw new Error("The drill takes three lanes.");

  site.gateway.fencing = { ...site.gateway.fencing, preconditions: false, stamps: false };
  const metadata = {
    namespace: tampered.name,
    name: "unlisted",
    annotations: { "towline.dev/owner": "drill" },
  };
  const receipt = { lane: broken, install: site.first, sentAt: Date.now(), acceptedAt: Date.now() };
  traffic.unfinished.set("d-000000000000", { ...receipt, id: "d-000000000000" });
  // No one follows the deploys of an install that is not the site's.
  traffic.unfinished.set("d-000000000001", { ...receipt, id: "d-000000000001", install: { ...site.first } });
  // Towline is told of neither this rollback nor its suspension.
  overwritten.noteSuspension({ restores: 0, found: await readHoldings(cluster, overwritten) });
  site.workers[0]?.signal("SIGTERM");
  await Promise.all([
    ambush(site, traffic, overwritten, plots.update, "api"),
    cluster.delete(objectRef("v1", "ConfigMap", tampered.name, "settings")),
    cluster.create({ apiVersion: "v1", kind: "ConfigMap", metadata }, { manager: "drill" }),
    trespass(scene),
    // The name is refused, and the refusal quotes it.
    traffic.push(broken, "api", { extras: [`Invalid_${passwordAt(tampered.shape, 1)}`] }),
  ]);

  let blind: string[] = [];
  const allNotice = async (): Promise<boolean> => {
    const { checks } = await inspect(scene);
    blind = Object.keys(checks).filter((promise) => checks[promise]?.length === 0);
    return blind.length === 0;
  };
  await until("the checks to notice", allNotice, 60_000).catch(() => {});
  return blind.map((promise) => `"${promise}" still passes`);
}

/** An override passes the order, the approval and a freeze, and the checks are not told of it. */
async function trespass({ site: { guarded }, promoter: { admin } }: Scene): Promise<void> {
  const [app, target, sentAt] = [guarded.name, "west", Date.now()];
  await admin.freeze({ app, target, until: "2999-01-01T00:00:00Z", reason: "A drill." });
  guarded.noteFreeze(target, sentAt);
  await guarded.advance();
  await admin.submit({ app, target, override: "A drill." });
}
