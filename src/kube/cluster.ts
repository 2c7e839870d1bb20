import type { ClusterFacts } from "../model/cluster-facts.ts";
import { PermanentError, TransientError } from "../model/errors.ts";
import { describeIdentity, splitApiVersion } from "../model/identity.ts";
import { type JsonMap, mapsAt, stringAt } from "../model/json.ts";
import type { Limits } from "../model/team.ts";
import type { ClusterAccess } from "./auth/access.ts";
import {
  type ApiRequest,
  type CallOptions,
  Connection,
  type ConnectionOptions,
  type Reply,
  type Route,
} from "./connection.ts";
import { Discovery, type Resource } from "./discovery.ts";
import {
  isKindNotServed,
  isNotFound,
  isServiceUnavailable,
  kindNotServed,
  limitNameOf,
  OutsideLimitsError,
} from "./errors.ts";
import type {
  Collection,
  DeleteOptions,
  ListOptions,
  LogOptions,
  ReadOptions,
  WriteOptions,
} from "./options.ts";
import { readMany } from "./read-many.ts";
import { every, refusalOfRequest } from "./request-limits.ts";
import {
  acceptHeader,
  collectionPath,
  encodeBody,
  type ObjectRef,
  objectPath,
  objectRef,
  refOf,
  withType,
} from "./wire.ts";

type Call = Omit<ApiRequest, "path" | "subject" | "as"> & { isList?: boolean };

/** Stands around each wait for the cluster. */
export type Caller = <T>(work: () => Promise<T>) => Promise<T>;

/** How one client differs from another of the same cluster, with which it shares connections and discovery. */
interface Terms {
  caller: Caller;
  /** The user that it impersonates. */
  as: string | undefined;
  limits: readonly Limits[];
}

interface View extends Terms {
  of: Cluster;
}

const pageSize = 500;
export const maxLogBytes = 256 * 1024;

/** One cluster's API. Bodies are plain JSON, sent and returned field for field. */
export class Cluster {
  /** For objects that name none: the kubeconfig's, else `default`. */
  readonly namespace: string;
  /** The name of its limit, which all workers share. */
  readonly limitName: string;
  readonly #connection: Connection;
  readonly #discovery: Discovery;
  readonly #access: ClusterAccess;
  readonly #terms: Terms;

  constructor(
    readonly name: string,
    access: ClusterAccess,
    options?: ConnectionOptions,
    view?: View,
  ) {
    this.namespace = access.namespace;
    this.limitName = limitNameOf(name);
    this.#access = access;
    this.#terms = view ?? { caller: (work) => work(), as: undefined, limits: [] };
    this.#connection = view ? view.of.#connection : new Connection(name, access, options);
    this.#discovery = view ? view.of.#discovery : new Discovery(this.#connection);
  }

  /** The same cluster, whose calls all pass through `caller`. */
  through(caller: Caller): Cluster {
    return this.#with({ caller });
  }

  /** The same cluster, as another user. */
  as(user: string): Cluster {
    // The new user would replace the kubeconfig's, and might have more rights.
    if (this.#access.user.as === undefined) return this.#with({ as: user });
    throw new PermanentError(
      `The kubeconfig of cluster ${this.name} impersonates a user already, so it cannot impersonate ${user}. Remove its "as".`,
    );
  }

  /** The same cluster, which is sent no request beyond `limits`. They replace any that it had. */
  within(limits: readonly Limits[]): Cluster {
    return this.#with({ limits });
  }

  /** The same cluster, with the kubeconfig's own rights. */
  unconfined(): Cluster {
    return this.#with({ as: undefined, limits: [] });
  }

  /** False once the kubeconfig has changed between the opening of the two. */
  sharesConnections(other: Cluster): boolean {
    return this.#connection === other.#connection;
  }

  #with(terms: Partial<Terms>): Cluster {
    return new Cluster(this.name, this.#access, undefined, { ...this.#terms, ...terms, of: this });
  }

  /** As of this call. It is the same object for as long as nothing changes. */
  facts(signal?: AbortSignal): Promise<ClusterFacts> {
    return this.#terms.caller(() => this.#discovery.facts(signal));
  }

  /** Undefined if the cluster does not serve the kind in that version. Throws if its APIService is down. */
  resource(apiVersion: string, kind: string, signal?: AbortSignal): Promise<Resource | undefined> {
    return this.#terms.caller(() => this.#discovery.find({ ...splitApiVersion(apiVersion), kind }, signal));
  }

  preferredResource(group: string, kind: string, signal?: AbortSignal): Promise<Resource | undefined> {
    return this.#terms.caller(() => this.#discovery.find({ group, kind }, signal));
  }

  /** Undefined if it is absent. If its version is not served, it is read in the preferred one. */
  async get(ref: ObjectRef, options: ReadOptions = {}): Promise<JsonMap | undefined> {
    const call: Call = { ...options, method: "GET", headers: { accept: acceptHeader(options.metadataOnly) } };
    try {
      return (await this.#inAnyVersion(ref, options, (served) => this.#callObject(served, call))).body;
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  /** The live objects by `identityKey`, read consistently. An absent one has no entry. */
  readMany(refs: readonly ObjectRef[], options: ReadOptions = {}): Promise<Map<string, JsonMap>> {
    return readMany(this, refs, options);
  }

  async list(collection: Collection, options: ListOptions = {}): Promise<JsonMap[]> {
    const { limit = Infinity } = options;
    const items: JsonMap[] = [];
    let next: string | undefined;
    do {
      const size = Math.min(pageSize, limit - items.length);
      const page = await this.listPage(collection, { ...options, limit: size }, next);
      for (const item of page.items) items.push(item);
      next = page.next;
    } while (next && items.length < limit);
    return items;
  }

  async listPage(
    { apiVersion, kind, namespace = "" }: Collection,
    options: ListOptions,
    from?: string,
  ): Promise<{ items: JsonMap[]; next: string | undefined; version: string }> {
    const { labelSelector, fieldSelector, limit, metadataOnly } = options;
    const resourceVersion = options.cached && !from ? "0" : undefined;
    const { reply, resource } = await this.#call(
      objectRef(apiVersion, kind, namespace, every),
      (resource) => collectionPath(resource, namespace),
      {
        ...options,
        isList: true,
        method: "GET",
        query: { labelSelector, fieldSelector, limit, resourceVersion, continue: from },
        headers: { accept: acceptHeader(metadataOnly, "List") },
      },
    );
    const page = this.#connection.bodyOf(reply);
    const items = mapsAt(page, ["items"]).map((item) => withType(item, resource));
    const version = stringAt(page, ["metadata", "resourceVersion"]) ?? "";
    return { items, next: stringAt(page, ["metadata", "continue"]) || undefined, version };
  }

  /** Server-side apply, forcing the fields given. A `uid` or `resourceVersion` in the body is a precondition. */
  apply(body: JsonMap, options: WriteOptions): Promise<{ body: JsonMap; created: boolean }> {
    const call = writeCall("application/apply-patch+yaml", body, options);
    return this.#callObject(refOf(body), { ...call, query: { ...call.query, force: "true" } });
  }

  /** Fails with a conflict if the object exists. Takes `generateName`. */
  async create(body: JsonMap, options: WriteOptions): Promise<JsonMap> {
    const ref = refOf(body);
    const { reply, resource } = await this.#call(
      ref,
      (resource) => collectionPath(resource, ref.identity.namespace || this.namespace),
      { ...writeCall("application/json", body, options), method: "POST", once: true },
    );
    return withType(this.#connection.bodyOf(reply), resource);
  }

  /** A map is a merge patch, and a list a JSON patch. */
  async patch(ref: ObjectRef, patch: JsonMap | JsonMap[], options: WriteOptions): Promise<JsonMap> {
    const once = Array.isArray(patch);
    const call = writeCall(`application/${once ? "json" : "merge"}-patch+json`, patch, options);
    return (await this.#callObject(ref, { ...call, once })).body;
  }

  /** False if it was already absent. Finalizers may keep it for a while. */
  async delete(ref: ObjectRef, options: DeleteOptions = {}): Promise<boolean> {
    const { preconditions, propagationPolicy = "Background", dryRun } = options;
    const body = JSON.stringify({ preconditions, propagationPolicy, dryRun: dryRun ? ["All"] : undefined });
    const call: Call = {
      ...options,
      method: "DELETE",
      headers: { "content-type": "application/json" },
      body,
    };
    try {
      await this.#inAnyVersion(ref, options, (served) => this.#callObject(served, call));
      return true;
    } catch (error) {
      if (isNotFound(error)) return false;
      throw error;
    }
  }

  async logs(namespace: string, pod: string, options: LogOptions = {}): Promise<string> {
    const { container, tailLines, previous } = options;
    const ref = objectRef("v1", "Pod", namespace, pod);
    const query = { container, tailLines, previous: previous ? "true" : undefined, limitBytes: maxLogBytes };
    const path = (resource: Resource): string => `${objectPath(resource, ref.identity)}/log`;
    return (await this.#call(ref, path, { ...options, method: "GET", query })).reply.text;
  }

  /** For a watch, which has a connection of its own. */
  route(): Promise<Route> {
    return this.#connection.route(this.#terms.as);
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  /** An object outlives the version that it was written in. */
  async #inAnyVersion<T>(
    ref: ObjectRef,
    { signal }: CallOptions,
    act: (ref: ObjectRef) => Promise<T>,
  ): Promise<T> {
    try {
      return await act(ref);
    } catch (error) {
      const { group, kind } = ref.identity;
      const other = isKindNotServed(error) ? await this.preferredResource(group, kind, signal) : undefined;
      if (!other) throw error;
      return act({ identity: ref.identity, apiVersion: other.apiVersion }).catch((again: unknown) => {
        if (!isKindNotServed(again)) throw again;
        // A gateway's 404, or a CRD that is just coming or going. Neither shows that the object is absent.
        const subject = describeIdentity(ref.identity);
        throw new TransientError(`${subject}: cluster ${this.name} lists this kind but answers 404 for it.`);
      });
    }
  }

  async #callObject(ref: ObjectRef, call: Call): Promise<{ body: JsonMap; created: boolean }> {
    const identity = { ...ref.identity, namespace: ref.identity.namespace || this.namespace };
    const { reply, resource } = await this.#call(ref, (resource) => objectPath(resource, identity), call);
    return { body: withType(this.#connection.bodyOf(reply), resource), created: reply.status === 201 };
  }

  async #call(
    { apiVersion, identity }: ObjectRef,
    pathIn: (resource: Resource) => string,
    call: Call,
  ): Promise<{ reply: Reply; resource: Resource }> {
    const subject = describeIdentity(identity);
    const notServed = (): Error => kindNotServed({ cluster: this.name, subject }, apiVersion, identity.kind);
    const resource = await this.resource(apiVersion, identity.kind, call.signal);
    if (!resource) throw notServed();
    const { as, limits } = this.#terms;
    // The cluster decides the scope, since it ignores the namespace that a cluster-scoped object claims.
    const namespace = resource.namespaced ? identity.namespace || (call.isList ? every : this.namespace) : "";
    const refusal = refusalOfRequest(limits, { ...identity, namespace });
    if (refusal) throw new OutsideLimitsError({ cluster: this.name, subject }, refusal);
    try {
      const request = { ...call, path: pathIn(resource), subject, as };
      return { reply: await this.#terms.caller(() => this.#connection.send(request)), resource };
    } catch (error) {
      if (isServiceUnavailable(error) && identity.group.includes(".")) {
        await this.#discovery.checkAvailable(apiVersion, call.signal);
      }
      if (!isKindNotServed(error)) throw error;
      this.#discovery.doubt();
      throw notServed();
    }
  }
}

function writeCall(contentType: string, body: JsonMap | JsonMap[], options: WriteOptions): Call {
  return {
    ...options,
    method: "PATCH",
    query: {
      fieldManager: options.manager,
      fieldValidation: "Strict",
      dryRun: options.dryRun ? "All" : undefined,
    },
    headers: { "content-type": contentType, accept: acceptHeader(options.metadataOnly) },
    body: encodeBody(body),
  };
}
