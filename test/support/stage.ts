import { onTestFinished } from "vitest";
import type { Config } from "../../src/config/config.ts";
import { parseConfig } from "../../src/config/load.ts";
import { Clusters } from "../../src/kube/clusters.ts";
import { confine } from "../../src/kube/confinement.ts";
import { kinds } from "../../src/model/kinds.ts";
import { SecretMask } from "../../src/model/secret-mask.ts";
import type { AppSpec } from "../../src/model/spec/spec.ts";
import type { Limits } from "../../src/model/team.ts";
import { Programs } from "../../src/programs/programs.ts";
import type { DeployTerms, Progress, Services, StageContext } from "../../src/stages/stage.ts";
import { tempDirectory } from "./files.ts";
import { uniqueName } from "./names.ts";
import { sandbox } from "./sandbox.ts";
import { testStore } from "./store.ts";

/** One worker's services. Two with one `prefix` share Redis but no disk. */
export async function stageServices(prefix?: string): Promise<Services> {
  const { blobs, cache } = testStore({ prefix });
  return { blobs, cache, programs: new Programs(), cacheDirectory: await tempDirectory() };
}

interface ContextOptions {
  spec?: Partial<AppSpec>;
  deploy?: Partial<DeployTerms>;
  /** Top-level keys as users write them. The cluster `sandbox` is there already. */
  config?: object;
  limits?: Limits[];
}

/** For calling one stage directly. Claims and limits always hold; `testPipeline` has the real ones. */
export function stageContext(options: ContextOptions = {}) {
  const clusterSettings = { sandbox: { kubeconfig: sandbox().kubeconfig } };
  const settings = { clusters: clusterSettings, history: { cluster: false }, ...options.config };
  const config: Config = parseConfig(settings, process.cwd());
  const clusters = new Clusters();
  onTestFinished(() => clusters.close());
  const notes = new Map<string, unknown>();
  const seen = {
    logs: [] as string[],
    warnings: [] as string[],
    holds: [] as string[],
    progress: {} as Progress,
  };
  const spec: AppSpec = {
    app: uniqueName("app"),
    target: "sandbox",
    cluster: "sandbox",
    implicitTarget: false,
    installs: [],
    labels: {},
    wait: false,
    prune: true,
    rollback: "manual",
    ignore: [],
    dependsOn: [],
    images: [],
    fixedImages: [],
    ...options.spec,
  };
  const context: StageContext = {
    deploy: {
      id: uniqueName("d"),
      kind: kinds.deploy,
      trigger: { kind: "cli", by: "test" },
      options: {},
      fleet: undefined,
      requestedAt: Date.now(),
      asWriter: { deploy: uniqueName("d"), requestedAt: Date.now() },
      revisions: {},
      promotedImages: undefined,
      updateRepositories: [],
      ...options.deploy,
    },
    spec,
    config,
    limits: options.limits ?? [],
    lane: {
      read: async (name, schema) =>
        notes.get(name) === undefined ? undefined : schema.parse(notes.get(name)),
      write: async (name, value) => void notes.set(name, value),
      suspension: async () => undefined,
      noteWriter: () => {},
      adopt: async () => {},
      followBases: async () => {},
      whyNotDrift: async () => undefined,
      hasEnded: async () => false,
      lastRelease: async () => undefined,
      resumeIfAsked: async () => false,
    },
    history: {
      describe: () => {
        throw new Error("Only a pipeline has a deploy to describe.");
      },
      lacking: async () => [],
      add: async () => {},
    },
    signal: new AbortController().signal,
    secrets: new SecretMask(),
    log: { debug: () => {}, info: (message) => void seen.logs.push(message) },
    warn: (message) => void seen.warnings.push(message),
    report: (progress) => void Object.assign(seen.progress, progress),
    now: () => Date.now(),
    checkClaim: async () => {},
    refreshClaim: async () => {},
    askBeforePlanning: async () => {},
    beginWriting: async () => false,
    save: async () => {},
    callHost: (name, _limit, work) => {
      if (!seen.holds.includes(name)) seen.holds.push(name);
      return work();
    },
    cluster: async () => confine(await clusters.open(spec.cluster, config), spec, context.limits),
    standingOf: async () => undefined,
  };
  return { ...context, seen };
}
