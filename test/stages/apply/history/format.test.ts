import { describe, expect, test } from "vitest";
import { surplusOf } from "../../../../src/inventory/history-secrets.ts";
import {
  bodyOf,
  KeptDeploy,
  openKeptDeploy,
  sealKeptDeploy,
} from "../../../../src/stages/apply/history/format.ts";
import { Sealer } from "../../../../src/store/sealer.ts";

const place = { app: "shop", namespace: "shop", deploy: "d-0123456789ab" };
const [plain, keyed] = [new Sealer([]), new Sealer(["key"])];
const object = {
  identity: { group: "", kind: "ConfigMap", namespace: "shop", name: "settings" },
  apiVersion: "v1",
  digest: "digest",
  origin: { install: "shop", file: "a.yaml" },
  policy: { wave: 0, createOnly: false, keep: false },
  images: [],
};

function kept(deploy: object = {}) {
  return KeptDeploy.parse({
    address: place,
    deploy: {
      ...{
        id: place.deploy,
        kind: "deploy",
        trigger: { kind: "cli", by: "ci" },
        createdAt: 1,
        finishedAt: 2,
      },
      ...{ revisions: { shop: "abc" }, objects: [], hooks: [], ...deploy },
    },
    settings: { wait: false, prune: true, ignore: [] },
    resolved: { images: [], overrides: [] },
    objects: [object],
  });
}

describe("a deploy from the cluster", () => {
  test("is trusted only if a key has sealed it", () => {
    expect(openKeptDeploy(sealKeptDeploy(kept(), keyed), place, keyed)).toEqual(kept());
    expect(openKeptDeploy(sealKeptDeploy(kept(), plain), place, keyed)).toEqual(
      kept({ confinedTo: "shop", revisions: {} }),
    );
  });

  test("stays confined when a rollback to it has been sealed", () => {
    const sealed = sealKeptDeploy(kept({ confinedTo: "elsewhere" }), keyed);
    expect(openKeptDeploy(sealed, place, keyed).deploy.confinedTo).toBe("shop");
  });

  test.each([{ app: "other" }, { target: "other" }, { namespace: "other" }, { deploy: "d-ba9876543210" }])(
    "is refused as a copy in %o",
    (other) => {
      const sealed = sealKeptDeploy(kept(), keyed);
      expect(() => openKeptDeploy(sealed, { ...place, ...other }, keyed)).toThrow("a copy of another");
    },
  );

  test.each([
    ["empty", () => Buffer.of(), "damaged"],
    ["cut short", () => sealKeptDeploy(kept(), keyed).subarray(0, -1), "damaged"],
    ["of another shape", () => plain.sealJson({ format: 1 }), "damaged"],
    ["of a later format", () => plain.sealJson({ format: 2 }), "newer Towline"],
    [
      "too large",
      () =>
        plain.seal(
          Buffer.alloc(2 ** 27 + 1, " ").fill(JSON.stringify(kept()), 0, JSON.stringify(kept()).length),
        ),
      "limit of 128 MiB",
    ],
  ])("is refused when %s", (_, sealed, message) => {
    expect(() => openKeptDeploy(sealed(), place, keyed)).toThrow(message);
  });

  test("cannot pass one object off as another", () => {
    const body = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" } };
    const read = (changes: object) => bodyOf({ ...object, text: JSON.stringify({ ...body, ...changes }) });
    expect(read({})).toEqual(body);
    for (const changes of [{ kind: "Namespace" }, { apiVersion: "x/v1" }, { metadata: { name: "other" } }])
      expect(() => read(changes)).toThrow("damaged");
  });
});

test("a run of failures leaves the last two releases in the cluster", () => {
  const entries = [true, true, true, false, false, false].map((isRelease, order) => ({
    ...{ deploy: String(order), order, isRelease, parts: 1, secrets: [] },
  }));
  expect(surplusOf(entries, 2).map(({ order }) => order)).toEqual([0, 3]);
});
