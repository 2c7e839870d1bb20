import { standIn } from "../../../formats/stand-ins.ts";
import { inventoryLane } from "../../../inventory/format.ts";
import { ownerName, ownerOf } from "../../../inventory/signature.ts";
import type { Cluster } from "../../../kube/cluster.ts";
import {
  ApiError,
  immutableAmong,
  isAllocated,
  isConflict,
  isKindNotServed,
  isNamespaceMissing,
  OutsideLimitsError,
} from "../../../kube/errors.ts";
import { messageOf } from "../../../model/errors.ts";
import type { JsonMap } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { BodyReader } from "../../../store/packs.ts";
import type { Side } from "../../merge-outputs.ts";
import type { StageContext } from "../../stage.ts";
import { gapsOf } from "../gaps/gaps.ts";
import { isSecret } from "../object-kinds.ts";
import { managerFor } from "../ownership/ownership.ts";
import { awaitsEarlierStep, type Prospect } from "../plan/obstacles.ts";
import { withoutAddresses } from "../plan/service-addresses.ts";
import { describeObject, explained } from "../refusals.ts";

/** `refusal` is fit for the request's author. */
export type Verdict = "passed" | "unchecked" | { refusal: string };

/**
 * Asks the API server about the objects of a merge result, in such a way that no answer tells of a live object: the
 * author may have named a manifest like anyone's.
 */
export class DryRuns {
  readonly #namespaces: Set<string>;
  readonly #prospect: Prospect;

  constructor(
    private readonly parts: { cluster: Cluster; bodies: BodyReader; context: StageContext },
    private readonly sides: { base: Side | undefined; merged: Side; hasStandIns: boolean },
    written: readonly KubeObject[],
  ) {
    const { base, merged } = sides;
    // What another namespace answers would tell whether it exists.
    const used = base?.objects.map(({ identity }) => identity.namespace) ?? [];
    this.#namespaces = new Set(["", merged.namespace, ...used]);
    const hooks = merged.objects.filter(({ policy }) => policy.hook);
    this.#prospect = { objects: merged.objects, written, hooks, newNamespaces: [] };
  }

  async judge(after: KubeObject, before: KubeObject | undefined): Promise<Verdict> {
    if (after.policy.unmanaged) return "passed";
    if (!this.#namespaces.has(after.identity.namespace)) return "unchecked";
    const error = await this.#refusalAsNew(after);
    if (!error) return before ? this.#asUpdate(after, before) : "passed";
    this.parts.context.log.info(messageOf(explained(after, error)));
    const isExcused =
      isNamespaceMissing(error) ||
      awaitsEarlierStep(after, error, this.#prospect) ||
      (this.sides.hasStandIns && error.serverMessage.includes(standIn)) ||
      (before && (await this.#refusalAsNew(before))?.serverMessage === error.serverMessage);
    if (isExcused) return "unchecked";
    return {
      refusal: quotesOnlyObject(error)
        ? messageOf(explained(after, error))
        : `${describeObject(after)}: the cluster refuses it with the status ${error.status}. Towline's log says why.`,
    };
  }

  /** The API server validates a new object before it notices that the name is taken, and does not read the one there. */
  async #refusalAsNew(object: KubeObject): Promise<ApiError | undefined> {
    const body = await this.#body(object);
    const first = await this.#send("create", object, body);
    const error = isAllocated(first) ? await this.#send("create", object, withoutAddresses(body)) : first;
    return isConflict(error) || error?.serverMessage.includes("exceeded quota") ? undefined : error;
  }

  /**
   * Finds a change to an immutable field. That is told only if the live object is the lane's own and takes the base's
   * version, since it then holds nothing in such a field that the author could guess at.
   */
  async #asUpdate(after: KubeObject, before: KubeObject): Promise<Verdict> {
    const { cluster, context } = this.parts;
    const { spec, signal } = context;
    const { hook, createOnly, force } = after.policy;
    if (hook || createOnly || force || spec.force || isSecret(after.identity)) return "passed";
    const live = await cluster.get(after, { signal, metadataOnly: true }).catch(unlessRefused);
    if (!live || ownerOf(live) !== ownerName(inventoryLane(spec), this.sides.merged.namespace))
      return "passed";
    if (await this.#send("apply", before, await this.#body(before))) return "unchecked";
    const fields = immutableAmong(await this.#send("apply", after, await this.#body(after)));
    if (fields.length === 0) return "passed";
    return { refusal: `${describeObject(after)}: ${fields.join(", ")} cannot be changed.` };
  }

  async #body(object: KubeObject): Promise<JsonMap> {
    const body = await this.parts.bodies.read(object);
    for (const { tidy } of gapsOf(object.identity)) tidy?.(body, object);
    return body;
  }

  async #send(
    how: "create" | "apply",
    { identity }: KubeObject,
    body: JsonMap,
  ): Promise<ApiError | undefined> {
    const { cluster, context } = this.parts;
    const options = { manager: managerFor(identity, context.spec.app), signal: context.signal, dryRun: true };
    try {
      await cluster[how](body, options);
      return undefined;
    } catch (error) {
      if (error instanceof ApiError) return error;
      throw error;
    }
  }
}

function unlessRefused(error: unknown): undefined {
  if (!(error instanceof ApiError)) throw error;
}

/** Admission may quote anything that it can read, such as the Ingress that has a host already. */
function quotesOnlyObject(error: ApiError): boolean {
  if (error instanceof OutsideLimitsError || isKindNotServed(error)) return true;
  return [400, 422].includes(error.status) && !/admission ?(?:webhook|policy)/i.test(error.serverMessage);
}
