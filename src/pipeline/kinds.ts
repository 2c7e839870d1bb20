import type { DeployKind, StageName } from "../model/deploy.ts";

interface KindTraits {
  stages: readonly [StageName, ...StageName[]];
  /** It changes the app, so it takes the lane and stays in its history. */
  writes: boolean;
  /** A suspended lane refuses it. */
  suspendable: boolean;
}

export const kinds: Record<DeployKind, KindTraits> = {
  deploy: { stages: ["fetch", "render", "resolve", "apply"], writes: true, suspendable: true },
  diff: { stages: ["fetch", "render", "resolve", "apply"], writes: false, suspendable: false },
  render: { stages: ["fetch", "render", "resolve"], writes: false, suspendable: false },
  images: { stages: ["fetch", "render", "resolve"], writes: false, suspendable: false },
  deps: { stages: ["fetch"], writes: false, suspendable: false },
  rollback: { stages: ["apply"], writes: true, suspendable: false },
  delete: { stages: ["apply"], writes: true, suspendable: false },
  correct: { stages: ["apply"], writes: true, suspendable: true },
  drift: { stages: ["apply"], writes: false, suspendable: false },
  // These two only copy the lane's mark to its inventory, and must not wait behind a deploy.
  suspend: { stages: ["apply"], writes: false, suspendable: false },
  resume: { stages: ["apply"], writes: false, suspendable: false },
};

export function stageAfter(kind: DeployKind, stage: StageName): StageName | undefined {
  const { stages } = kinds[kind];
  return stages[stages.indexOf(stage) + 1];
}
