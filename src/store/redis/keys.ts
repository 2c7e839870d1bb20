/** The first part of every key, after the prefix. docs/storage.md says what each holds. */
export const keyNames = [
  "deploy",
  "deploy-log",
  "deploy-blobs",
  "deploy-work",
  "lane",
  "lane-queue",
  "lane-history",
  "lane-notes",
  "note-blobs",
  "lanes",
  "app-lanes",
  "history",
  "sequence",
  "dependants",
  "wakes",
  "events",
  "event-count",
  "event-readers",
  "placeholder-lanes",
  "lane-placeholders",
  "schedule",
  "unfinished",
  "expiring",
  "queues",
  "queue-owners",
  "blob",
  "blob-pins",
  "blob-cache",
  "blob-cache-bytes",
  "blob-entries",
  "cache",
  "tallies",
  "idempotency",
  "lease",
  "lease-reservations",
  "paused",
] as const;

/** Channels for publish and subscribe, which are named as keys are. */
export const channelNames = ["changed", "logged", "cancelled", "present"] as const;

export type KeyName = (typeof keyNames)[number] | (typeof channelNames)[number];
