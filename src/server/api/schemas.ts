import { z } from "zod";
import { Failure } from "../../api/wire.ts";

export const ById = z.object({ id: z.string().describe("A deploy's id.") });

export const Idempotent = z.looseObject({
  "idempotency-key": z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe("For 24 hours, a repeat with this key gets the first request's deploys."),
});

export const failures = { "4xx": Failure, "5xx": Failure };
