import { PermanentError } from "../../model/errors.ts";
import type { Identity } from "../../model/identity.ts";
import type { Hook, HookEvent, Policy } from "../../model/policy.ts";

/** What each word of an annotation means. */
type Words<Meaning> = Readonly<Record<string, Meaning>>;

interface HookDialect {
  prefix: string;
  /** `null` is for an object that is never deployed. */
  events: Words<HookEvent[] | null>;
  deletions: Words<Hook["deleteOn"][number]>;
}

/** Argo CD's first: it too ignores Helm's hook annotation beside its own. */
const dialects: readonly HookDialect[] = [
  {
    prefix: "argocd.argoproj.io",
    events: {
      PreSync: ["pre-install", "pre-upgrade"],
      Sync: ["sync"],
      PostSync: ["post-install", "post-upgrade"],
      SyncFail: ["failure"],
      PreDelete: ["pre-delete"],
      PostDelete: ["post-delete"],
      Skip: null,
    },
    deletions: { BeforeHookCreation: "before-creation", HookSucceeded: "success", HookFailed: "failure" },
  },
  {
    prefix: "helm.sh",
    events: {
      "pre-install": ["pre-install"],
      "post-install": ["post-install"],
      "pre-upgrade": ["pre-upgrade"],
      "post-upgrade": ["post-upgrade"],
      "pre-delete": ["pre-delete"],
      "post-delete": ["post-delete"],
      "pre-rollback": [],
      "post-rollback": [],
      test: null,
      "test-success": null,
      "test-failure": null,
      // Helm 2's, which later versions skip in favour of crds/.
      "crd-install": null,
    },
    deletions: {
      "before-hook-creation": "before-creation",
      "hook-succeeded": "success",
      "hook-failed": "failure",
    },
  },
];

/** Deleting one of these deletes data, or other objects. */
const keptByDefault: readonly string[] = [
  "/Namespace",
  "/PersistentVolume",
  "/PersistentVolumeClaim",
  "apiextensions.k8s.io/CustomResourceDefinition",
];

export interface PolicySubject extends Pick<Identity, "group" | "kind"> {
  annotations: ReadonlyMap<string, string>;
  /** It has a `generateName` and no name. */
  generated: boolean;
  /** How an error names the object and its place. */
  description: string;
}

/** How apply is to treat an object; `undefined` for one that is never deployed, such as a test hook. */
export function readPolicy(subject: PolicySubject): Policy | undefined {
  const dialect = dialects.find(({ prefix }) => items(subject, `${prefix}/hook`).length > 0);
  const hook = dialect && readHook(subject, dialect);
  if (dialect && !hook) return undefined;
  const wave = integer(subject, "argocd.argoproj.io/sync-wave");
  return { wave, ...(hook && { hook }), createOnly: false, keep: isKept(subject) };
}

function readHook(subject: PolicySubject, dialect: HookDialect): Hook | undefined {
  const events = meanings(subject, `${dialect.prefix}/hook`, dialect.events).filter((list) => list !== null);
  if (events.length === 0) return undefined;
  const deleteOn = dialects.flatMap(({ prefix, deletions }) =>
    meanings(subject, `${prefix}/hook-delete-policy`, deletions),
  );
  return {
    events: [...new Set(events.flat())],
    weight: integer(subject, "helm.sh/hook-weight"),
    deleteOn: deleteOn.length > 0 ? [...new Set(deleteOn)] : ["before-creation"],
    generated: subject.generated,
  };
}

function isKept(subject: PolicySubject): boolean {
  const own = meanings(subject, "towline.dev/prune", { enabled: false, disabled: true, "on-delete": true });
  // Helm heeds only "keep", but charts also write "delete" to say the opposite.
  const helm = meanings(subject, "helm.sh/resource-policy", { keep: true, delete: false });
  // Nobody is asked to confirm here, so what Argo CD would ask about stays.
  const argo = items(subject, "argocd.argoproj.io/sync-options").map((option) =>
    /^(?:Prune|Delete)=(?:false|confirm)$/i.test(option),
  );
  if ([...own, ...helm, ...argo].includes(true)) return true;
  return own.length === 0 && keptByDefault.includes(`${subject.group}/${subject.kind}`);
}

function items({ annotations }: PolicySubject, key: string): string[] {
  const parts = annotations.get(key)?.split(",") ?? [];
  return parts.map((part) => part.trim()).filter(Boolean);
}

function meanings<Meaning>(subject: PolicySubject, key: string, words: Words<Meaning>): Meaning[] {
  return items(subject, key).map((item) => {
    const entry = Object.entries(words).find(([word]) => word.toLowerCase() === item.toLowerCase());
    if (!entry) throw malformed(subject, key, item, `one of ${Object.keys(words).join(", ")}`);
    return entry[1];
  });
}

function integer(subject: PolicySubject, key: string): number {
  const text = subject.annotations.get(key)?.trim() || "0";
  if (!/^[-+]?\d{1,15}$/.test(text)) throw malformed(subject, key, text, 'a whole number, such as "-1"');
  return Number(text) || 0;
}

function malformed(
  { description }: PolicySubject,
  key: string,
  found: string,
  wanted: string,
): PermanentError {
  return new PermanentError(
    `${description}: the annotation ${key} says ${JSON.stringify(found)}. Use ${wanted}.`,
  );
}
