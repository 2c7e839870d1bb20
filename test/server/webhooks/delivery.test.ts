import { expect, test, vi } from "vitest";
import { z } from "zod";
import { Delivery } from "../../../src/server/webhooks/delivery.ts";
import { senders } from "../../../src/server/webhooks/senders.ts";

const delivery = (body: unknown) => new Delivery({}, "/", Buffer.from(JSON.stringify(body)));

test("stops at the first wrong item of a body", () => {
  const isRight = vi.fn(() => false);
  const schema = z.object({ changes: z.array(z.custom(isRight)) });
  expect(() => delivery({ changes: Array(1000).fill(0) }).read(schema)).toThrow("changes.0: ");
  expect(isRight).toHaveBeenCalledOnce();
});

test("does not read a long repository name again for each of many tags", () => {
  const body = { docker_url: "a".repeat(500_000), updated_tags: Array(100_000).fill("1") };
  expect(senders.quay.read(delivery(body))).toEqual({ kind: "ignored", reason: "No tag was pushed." });
});
