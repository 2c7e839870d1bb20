import type { z } from "zod";
import { flattenIssues, issueMessage } from "../../../formats/schema-issues.ts";
import { describeIdentity, splitApiVersion } from "../../../model/identity.ts";
import {
  isMap,
  type Json,
  type JsonMap,
  type JsonPath,
  mapAt,
  stringAt,
  valueAt,
} from "../../../model/json.ts";
import type { Resource } from "../../nested/nesting.ts";
import { dropNulls } from "../../nested/nulls.ts";

export const fluxNamespace = "flux-system";

/** What a resource's name means, with its kind. */
export interface Name {
  kind: string;
  namespace: string;
  name: string;
}

export function nameKey({ kind, namespace, name }: Name): string {
  return `${kind}/${namespace}/${name}`;
}

/** Whether it is named as `flux bootstrap` names the root and its source. */
export function isFluxSystem({ namespace, name }: Name): boolean {
  return namespace === fluxNamespace && name === fluxNamespace;
}

/** Why an app cannot be translated. It may lie in another resource than the app's own, such as its source. */
export class Fault extends Error {
  constructor(
    readonly resource: Declared,
    readonly path: JsonPath,
    private readonly advice: string,
    /** It is a limit, which the app's last good definition may lack. */
    readonly bars = false,
    /** The unknown key at `path`, for a fault that is about one. */
    readonly key?: string,
  ) {
    const field = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
    super([describeIdentity(resource), field.slice(1), advice].filter(Boolean).join(": "));
  }

  barring(): Fault {
    return new Fault(this.resource, this.path, this.advice, true, this.key);
  }
}

/** Where a resource asks for signatures. */
export const verifyPaths: string[][] = [
  ["spec", "verify"],
  ["spec", "chart", "spec", "verify"],
];

const limits: [JsonPath, string][] = [
  [
    ["spec", "kubeConfig"],
    "Towline reads no kubeconfig from a Secret. Add that cluster under clusters, with a discover entry of its own.",
  ],
];

/** One of Flux's resources, as git declares it. */
export class Declared implements Name {
  readonly group: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** Another resource of this name that says something else. */
  rival: Declared | undefined;
  readonly #version: string;

  constructor(
    readonly rendered: Resource,
    /** Git does not have it. */
    readonly isImplicit = false,
    /** Git has it with a keyless `verify`, which the entry has left out. */
    readonly isUnverified = false,
  ) {
    ({ group: this.group, version: this.#version } = splitApiVersion(this.textAt("apiVersion") ?? ""));
    this.kind = this.textAt("kind") ?? "";
    this.name = this.textAt("metadata", "name") ?? "";
    this.namespace = this.textAt("metadata", "namespace") || rendered.namespace || fluxNamespace;
  }

  at(...path: JsonPath): Json | undefined {
    return valueAt(this.rendered.body, path) ?? undefined;
  }

  textAt(...path: JsonPath): string | undefined {
    return stringAt(this.rendered.body, path);
  }

  /** One of the marks that tell its Kustomization how to treat it, in lower case. */
  mark(name: string): string | undefined {
    const key = `kustomize.toolkit.fluxcd.io/${name}`;
    return (
      this.textAt("metadata", "annotations", key) ?? this.textAt("metadata", "labels", key)
    )?.toLowerCase();
  }

  /** What a reference in it names. */
  resolve({ kind, name, namespace }: Omit<Name, "namespace"> & { namespace?: string | undefined }): Name {
    return { kind, name, namespace: namespace || this.namespace };
  }

  fault(path: JsonPath, advice: string, bars = false): Fault {
    return new Fault(this, path, advice, bars);
  }

  /** A limit in it that Towline cannot enforce. */
  limit(): Fault | undefined {
    const keyless = this.#keyless();
    if (keyless)
      return this.fault(
        keyless,
        `Towline verifies only with a key. Name its Secret in secretRef or, to deploy it unchecked, list ${nameKey(this)} under flux.unverified in the discover entry.`,
        true,
      );
    const found = limits.find(([path]) => this.at(...path));
    return found && this.fault(...found, true);
  }

  withoutKeyless(): Declared {
    const keyless = this.#keyless();
    if (!keyless) return this;
    return new Declared({ ...this.rendered, body: without(this.rendered.body, keyless) }, false, true);
  }

  #keyless(): string[] | undefined {
    return verifyPaths.find((path) => this.at(...path) && !this.at(...path, "secretRef"));
  }

  /** Its `spec`. Throws a `Fault`. */
  read<Schema extends z.ZodType>(schema: Schema): z.infer<Schema> {
    const limit = this.limit();
    if (limit) throw limit;
    if (!/^v[12](?:beta\d)?$/.test(this.#version))
      throw this.fault(["apiVersion"], "Towline does not know this version.");
    if (this.rival)
      throw this.fault([], `it is defined otherwise in ${this.rival.rendered.file}. Keep one of them.`);
    if (this.mark("reconcile") === "disabled" || ["ignore", "ifnotpresent"].includes(this.mark("ssa") ?? ""))
      throw this.fault(
        ["metadata"],
        "it is marked so that Flux does not update it, and the cluster may have another. Remove the mark.",
      );
    const spec = this.at("spec");
    const stored = isMap(spec) ? dropNulls(spec, ["values", "patch", "patchesStrategicMerge"]) : spec;
    const result = schema.safeParse(stored, { error: issueMessage });
    if (result.success) return result.data;
    const [{ path = [], message = "", key = undefined } = {}] = flattenIssues(result.error.issues, ["spec"]);
    throw new Fault(this, path, message, false, key);
  }
}

function without(map: JsonMap, [key = "", ...rest]: readonly string[]): JsonMap {
  const { [key]: _, ...others } = map;
  return rest.length === 0 ? others : { ...map, [key]: without(mapAt(map, [key]) ?? {}, rest) };
}

/** What `attempt` gives, or the fault that it throws. */
export function orFault<T>(attempt: () => T): T | Fault {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof Fault) return error;
    throw error;
  }
}
