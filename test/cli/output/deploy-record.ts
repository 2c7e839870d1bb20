import type { Deploy } from "../../../src/model/deploy.ts";

export function deployRecord(fields: Partial<Deploy> = {}): Deploy {
  return {
    id: "d-1",
    kind: "deploy",
    app: "shop",
    target: "staging",
    cluster: "staging",
    state: "succeeded",
    trigger: { kind: "cli", by: "ci" },
    createdAt: "2030-01-01T00:00:00.000Z",
    stages: { fetch: {}, render: {}, resolve: {}, apply: {} },
    objects: [],
    hooks: [],
    namespaces: [],
    images: [],
    warnings: [],
    ...fields,
  };
}
