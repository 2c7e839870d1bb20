import { z } from "zod";
import { KubeVersion } from "./cluster-facts.ts";
import { FieldError } from "./errors.ts";
import { BuildArtifact, RequestedImage } from "./images.ts";
import { DeployKind, fetches, type KindTraits, kinds, releases } from "./kinds.ts";
import type { Role } from "./role.ts";

/** All that is known of one option of a request. */
export interface OptionTraits {
  schema: z.ZodType;
  /** The kinds on which it has an effect. Rights are decided on options, so any other kind refuses it. */
  takenBy(kind: KindTraits): boolean;
  /** The least role that may set it. */
  role: Role;
  /** Absent if the command line lacks it, or builds it from several flags or from files. */
  flag?: { usage: string; help: string; group: "What:" | "Images:" | "How:" };
}

const how = (usage: string, help: string): OptionTraits["flag"] => ({ usage, help, group: "How:" });

const fromSource = ({ purpose }: KindTraits): boolean => purpose === "source";
const appliesObjects = ({ purpose }: KindTraits): boolean => ["source", "restore", "drift"].includes(purpose);
const needsNoCluster = ({ stages }: KindTraits): boolean => !stages.includes("apply");

/** These are stored with the deploy, for the gates and the stages. */
const kept = {
  /** Replaces the ref of the app's own source, for this deploy only. */
  ref: { schema: z.string().min(1), takenBy: fetches, role: "deployer" },
  /** The id of a diff, which this deploy is to carry out. */
  confirm: { schema: z.string().min(1), takenBy: releases, role: "deployer" },
  labels: { schema: z.record(z.string(), z.string()), takenBy: fetches, role: "deployer" },
  builds: { schema: z.array(BuildArtifact), takenBy: fetches, role: "deployer" },
  fixedImages: { schema: z.array(RequestedImage), takenBy: fetches, role: "deployer" },
  updateImages: {
    schema: z.boolean(),
    takenBy: fetches,
    role: "deployer",
    flag: {
      usage: "--update-images",
      help: "take the registry's newest tags for placeholders and rules",
      group: "Images:",
    },
  },
  resetImages: {
    schema: z.boolean(),
    takenBy: fetches,
    role: "deployer",
    flag: { usage: "--reset-images", help: "drop the images that earlier deploys fixed", group: "Images:" },
  },
  wait: {
    schema: z.boolean(),
    takenBy: (kind) => appliesObjects(kind) || kind.purpose === "removal",
    role: "deployer",
    flag: how("--no-wait", "do not wait for objects to become ready, or to disappear"),
  },
  resume: {
    schema: z.boolean(),
    takenBy: (kind) => fromSource(kind) && kind.writes,
    role: "deployer",
    flag: how("--resume", "deploy a suspended app, and end its suspension on success"),
  },
  to: {
    schema: z.string().min(1),
    takenBy: ({ purpose }) => purpose === "restore",
    role: "deployer",
    flag: how("--to <id>", "the deploy to restore, from towline history"),
  },
  force: {
    schema: z.boolean(),
    takenBy: appliesObjects,
    role: "admin",
    flag: how("--force", "recreate an object whose immutable field changed"),
  },
  allowEmpty: {
    schema: z.boolean(),
    takenBy: fromSource,
    role: "deployer",
    flag: how("--allow-empty", "prune everything if the app renders to nothing"),
  },
  takeOwnership: {
    schema: z.boolean(),
    takenBy: appliesObjects,
    role: "admin",
    flag: how("--take-ownership", "take over objects that another app owns"),
  },
  /** It prunes in another namespace. */
  move: {
    schema: z.boolean(),
    takenBy: fromSource,
    role: "admin",
    flag: how("--move", "move the app here from the namespace that it is in, and prune it there"),
  },
  reuseValues: {
    schema: z.boolean(),
    takenBy: fetches,
    role: "deployer",
    flag: how("--reuse-values", "start from the values of the Helm release that is taken over, from now on"),
  },
  resetValues: {
    schema: z.boolean(),
    takenBy: fetches,
    role: "deployer",
    flag: how("--reset-values", "drop the values that --reuse-values kept"),
  },
  removeHelmRecords: {
    schema: z.boolean(),
    takenBy: (kind) => fromSource(kind) && kind.writes,
    role: "admin",
    flag: how("--remove-helm-records", "on success, make Helm forget the release that is taken over"),
  },
  skipUpgradeCheck: {
    schema: z.boolean(),
    takenBy: fromSource,
    role: "deployer",
    flag: how("--skip-upgrade-check", "install an OLM bundle that does not follow the installed one"),
  },
  trustRelease: {
    schema: z.boolean(),
    takenBy: ({ purpose }) => purpose === "restore" || purpose === "removal",
    role: "admin",
    flag: how("--trust-release", "let a release that was read from the cluster write outside its namespace"),
  },
  skipHooks: {
    schema: z.boolean(),
    takenBy: ({ purpose }) => purpose === "removal",
    role: "admin",
    flag: how("--skip-hooks", "do not run the app's delete hooks"),
  },
  /** The reason. */
  override: {
    schema: z.string().trim().min(1).max(500),
    takenBy: ({ writes, purpose }) => writes && (purpose === "source" || purpose === "removal"),
    role: "admin",
    flag: how("--override <reason>", "pass freezes, approvals and a rollout's order, this once"),
  },
  /** Asks no registry unless the result depends on it. */
  simple: {
    schema: z.boolean(),
    takenBy: ({ purpose }) => purpose === "images",
    role: "deployer",
    flag: how("--simple", "list only each image and its result"),
  },
  offline: {
    schema: z.boolean(),
    takenBy: needsNoCluster,
    role: "deployer",
    flag: how("--offline", "ask no cluster, and so ignore what is deployed"),
  },
  kubeVersion: {
    schema: KubeVersion,
    takenBy: needsNoCluster,
    role: "deployer",
    flag: how("--kube-version <version>", "with --offline, the version of Kubernetes that charts see"),
  },
} satisfies Record<string, OptionTraits>;

/** These are used up when the request is accepted. */
const spent = {
  promote: {
    schema: z.string().min(1),
    takenBy: fetches,
    role: "deployer",
    flag: {
      usage: "--promote <target|id>",
      help: "take the revision and images of another target, or of a deploy",
      group: "What:",
    },
  },
  /** The `at` of the suspension that the request means to end. It ends no other. */
  suspendedAt: {
    schema: z.iso.datetime(),
    takenBy: (kind) => kind.suspension === "ends" || (fromSource(kind) && kind.writes),
    role: "deployer",
  },
  reason: {
    schema: z.string().max(500),
    takenBy: ({ suspension }) => suspension === "begins" || suspension === "ends",
    role: "deployer",
    flag: how("--reason <text>", "shown to whoever the suspension refuses"),
  },
} satisfies Record<string, OptionTraits>;

type Shape<Table extends Record<string, OptionTraits>> = { [Name in keyof Table]: Table[Name]["schema"] };

function shapeOf<Table extends Record<string, OptionTraits>>(table: Table): Shape<Table> {
  return Object.fromEntries(
    Object.entries(table).map(([name, { schema }]) => [name, schema]),
  ) as Shape<Table>;
}

export const DeployOptions = z.object(shapeOf(kept)).partial();
export type DeployOptions = z.infer<typeof DeployOptions>;

export const RequestOptions = z.object(shapeOf({ ...kept, ...spent })).partial();
export type RequestOptions = z.infer<typeof RequestOptions>;

export const requestOptions: ReadonlyMap<string, OptionTraits> = new Map(
  Object.entries({ ...kept, ...spent }),
);

/** The names of the fields that ask for something. Only for `wait` does `false` do so. */
export function fieldsSet(request: object): string[] {
  return Object.entries(request)
    .filter(([name, value]) => value !== undefined && (value !== false || name === "wait"))
    .map(([name]) => name);
}

/** Refuses an option that would have no effect, such as the `to` of a rollback on a `deploy`. */
export function checkOptions(kind: DeployKind, request: RequestOptions): void {
  for (const field of fieldsSet(request)) {
    const option = requestOptions.get(field);
    if (!option || option.takenBy(kinds[kind])) continue;
    const takers = DeployKind.options.filter((other) => option.takenBy(kinds[other]));
    throw new FieldError(field, `does not go with the kind ${kind}, only with: ${takers.join(", ")}.`);
  }
}
