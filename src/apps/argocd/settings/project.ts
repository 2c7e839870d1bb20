import { z } from "zod";
import { AnyMap } from "../fields.ts";

const text = z.string().default("");
const Patterns = z.array(z.string()).default([]);
const Kinds = z.array(z.strictObject({ group: text, kind: text, name: text }));
const Unread = z.array(AnyMap).optional();
const Account = z.string().regex(/^(?:[a-z0-9-]+:)?[a-z0-9.-]+$/, "must be NAME or NAMESPACE:NAME.");

/** The `spec` of an AppProject. */
export const Project = z.strictObject({
  sourceRepos: Patterns,
  sourceNamespaces: Patterns,
  destinations: z.array(z.strictObject({ server: text, name: text, namespace: text })).default([]),
  clusterResourceWhitelist: Kinds.default([]),
  namespaceResourceWhitelist: Kinds.optional(),
  clusterResourceBlacklist: Kinds.optional(),
  namespaceResourceBlacklist: Kinds.optional(),
  syncWindows: Unread,
  signatureKeys: z.array(z.strictObject({ keyID: z.string() })).optional(),
  sourceIntegrity: AnyMap.optional(),
  destinationServiceAccounts: z
    .array(z.strictObject({ server: text, namespace: text, defaultServiceAccount: Account }))
    .optional(),
  permitOnlyProjectScopedClusters: z.boolean().optional(),
  description: z.string().optional(),
  roles: z.array(AnyMap).optional(),
  orphanedResources: AnyMap.optional(),
});
export type Project = z.infer<typeof Project>;
