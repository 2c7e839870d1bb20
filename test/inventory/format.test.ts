import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { decodeInventory, emptyInventory, encodeInventory, slug } from "../../src/inventory/format.ts";

function listing(count: number) {
  const keys = Array.from(
    { length: count },
    (_, index) => `rbac.authorization.k8s.io/RoleBinding/shop-production/checkout-service-reader-${index}`,
  );
  return {
    ...emptyInventory({ app: "shop", target: "live" }),
    objects: Object.fromEntries(keys.map((key) => [key, {}])),
  };
}

const stored = (text: string) => ({
  metadata: { namespace: "shop", name: "towline.shop" },
  data: { "inventory.json": text },
});

describe("the inventory's format", () => {
  it("holds 10,000 objects, and names the limit past it", () => {
    expect(decodeInventory(encodeInventory(listing(10_000), "shop"))).toEqual(listing(10_000));
    expect(() => encodeInventory(listing(20_000), "shop")).toThrow("does not fit in a ConfigMap (1 MiB)");
  });

  it("keeps keys that it does not know, and refuses a newer format or a damaged one", () => {
    expect(decodeInventory(stored(JSON.stringify({ ...listing(1), later: 1 }))).later).toBe(1);
    expect(() => decodeInventory(stored('{"format":2}'))).toThrow("written by a newer Towline");
    expect(() => decodeInventory(stored("{"))).toThrow("ConfigMap shop/towline.shop, is damaged");
  });

  it("gives any two names valid and distinct labels", () => {
    const name = fc.oneof(
      fc.string({ maxLength: 100, size: "max" }),
      fc.stringMatching(/^[a-bA-B_.-]{1,4}$/),
    );
    const property = fc.property(name, name, (a, b) => {
      expect(slug(a)).toMatch(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/);
      expect(slug(a) === slug(b)).toBe(a === b);
    });
    fc.assert(property, { seed: 20310405 });
  });
});
