import { z } from "zod";
import { describeUnknown } from "../../formats/unknown-name.ts";
import { type AppSpec, withTemplates } from "../../model/spec/spec.ts";
import type { Config } from "../config.ts";
import type { Place } from "../place.ts";
import { sopsKeyProblem } from "../sops-keys.ts";
import { describeUnknownApp, type Teams, teamsWith } from "../teams/teams.ts";
import type { Layer } from "./installs.ts";

// These read what they can, so that names are checked in an app that has other mistakes too.
const Names = z.union([z.string().transform((name) => [name]), z.array(z.string())]).optional();
const Mentions = z.object({ cluster: Names.catch([]), dependsOn: Names.catch([]) });
const AppMentions = Mentions.extend({
  targets: z.record(z.string(), Mentions.catch({ cluster: [] })).catch({}),
}).catch({ targets: {} });

interface Dependency {
  on: string;
  place: Place;
}

/**
 * Checks that the clusters that apps name exist, and that no app waits for itself. If these `areAll` the apps that
 * there are, it checks the apps that they name too.
 */
export function checkReferences(
  apps: ReadonlyMap<string, Layer<unknown>>,
  clusters: readonly string[],
  areAll: boolean,
  teams: Teams,
): void {
  const graph = new Map<string, Dependency[]>();
  for (const [name, { setting, place }] of apps) {
    const app = AppMentions.parse(setting);
    const targets = Object.entries(app.targets).map(([target, mentions]) => {
      const at = place.at("targets", target);
      if (!mentions.cluster && !app.cluster && !clusters.includes(target)) at.report("needs a cluster.");
      return { ...mentions, at };
    });
    const layers = [{ ...app, at: place }, ...targets];
    for (const { cluster = [], at } of layers) {
      for (const unknown of cluster.filter((mentioned) => !clusters.includes(mentioned))) {
        at.at("cluster").report(describeUnknown("cluster", unknown, clusters));
      }
    }
    const dependencies = layers.flatMap(({ dependsOn = [], at }) =>
      dependsOn.map((on, index) => ({ on, place: at.at("dependsOn", index) })),
    );
    for (const { on, place } of dependencies) {
      if (areAll && !apps.has(on))
        place.report(describeUnknownApp(on, [...apps.keys()], teamsWith(teams, name).length > 0));
    }
    graph.set(name, dependencies);
  }
  reportCycles(graph);
}

export function checkSopsKeys(specs: readonly AppSpec[], keys: Config["sopsKeys"], place: Place): void {
  for (const spec of withTemplates(specs)) {
    const problem = sopsKeyProblem(spec, keys);
    if (problem) place.at("decrypt").report(problem);
  }
}

function reportCycles(graph: ReadonlyMap<string, Dependency[]>): void {
  const finished = new Set<string>();
  const trail: string[] = [];
  const walk = (name: string): void => {
    if (finished.has(name)) return;
    trail.push(name);
    for (const { on, place } of graph.get(name) ?? []) {
      const start = trail.indexOf(on);
      if (start < 0) walk(on);
      else place.report(`makes a cycle: ${[...trail.slice(start), on].join(" -> ")}.`);
    }
    trail.pop();
    finished.add(name);
  };
  for (const name of graph.keys()) walk(name);
}
