import { z } from "zod";
import { Trigger } from "./deploy.ts";
import { DeployKind } from "./kinds.ts";

/** A kind of deploy, or something else that was done. `request` is one that a server denied. */
export const AuditAction = z.enum([
  ...DeployKind.options,
  "retry",
  "override",
  "approve",
  "reject",
  "cancel",
  "rollout",
  "freeze",
  "unfreeze",
  "dismiss",
  "request",
  "sign-in",
  "sign-out",
  "reload",
]);
export type AuditAction = z.infer<typeof AuditAction>;

/** After `accepted`, another entry tells how it ended. A gate has `refused`, and for lack of rights it is `denied`. */
export const AuditOutcome = z.enum([
  "accepted",
  "succeeded",
  "failed",
  "refused",
  "denied",
  "cancelled",
  "superseded",
  "halted",
]);
export type AuditOutcome = z.infer<typeof AuditOutcome>;

/** The lanes that an entry concerns. A sign-in and a reload concern none. */
export const AuditScope = z.object({
  app: z.string().optional(),
  target: z.string().optional(),
  /** A freeze's patterns. */
  apps: z.array(z.string()).optional(),
  targets: z.array(z.string()).optional(),
});
export type AuditScope = z.infer<typeof AuditScope>;

/** One entry of the audit log, as users and programs see it. */
export const AuditEvent = z.object({
  id: z.string(),
  time: z.string(),
  by: z.string(),
  /** Any text, so that a reader takes the actions and outcomes of a later release. */
  action: z.string().describe(`One of: ${AuditAction.options.join(", ")}.`),
  outcome: z.string().describe(`One of: ${AuditOutcome.options.join(", ")}.`),
  ...AuditScope.shape,
  deploy: z.string().optional(),
  rollout: z.string().optional(),
  freeze: z.string().optional(),
  /** The person's own words, or else why it ended so. */
  reason: z.string().optional(),
  via: Trigger.shape.kind.optional(),
  revision: z.string().optional(),
  ref: z.string().optional(),
  /** The deploy that it retries, promotes or restores. */
  basedOn: z.string().optional(),
  /** The names of the options that its request set, such as `force`. */
  options: z.array(z.string()).optional(),
  /** The gate that refused it. */
  gate: z.string().optional(),
  /** When a freeze is to end. */
  until: z.string().optional(),
  /** The method and route that were denied. */
  route: z.string().optional(),
  /** The caller's address, or the host and id of the process that reloaded. */
  from: z.string().optional(),
});
export type AuditEvent = z.infer<typeof AuditEvent>;

/** What there is to record. The log gives it its id and time. */
export interface AuditEntry extends Omit<AuditEvent, "id" | "time"> {
  action: AuditAction;
  outcome: AuditOutcome;
}

const Time = z
  .union(
    [z.iso.datetime({ offset: true }), z.iso.date()],
    "must be a time such as 2031-12-20T17:00:00Z, or a date.",
  )
  .optional();
const Pattern = z.string().min(1).max(500).optional().describe("A name, or a pattern with *.");

export const AuditFilter = z.object({
  since: Time,
  until: Time,
  by: Pattern,
  app: Pattern,
  target: Pattern,
  before: z
    .string()
    .regex(/^[1-9]\d{0,15}-\d{1,15}$/, "must be the id of an entry.")
    .optional()
    .describe("The `next` of the page before."),
});
export type AuditFilter = z.infer<typeof AuditFilter>;
