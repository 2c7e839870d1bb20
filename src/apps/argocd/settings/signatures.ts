import { readPublicKeys } from "../../../formats/public-keys.ts";
import { type JsonMap, mapAt, mapsAt, stringAt } from "../../../model/json.ts";
import type { Resource } from "../../nested/nesting.ts";
import { FieldError } from "../field-error.ts";
import { argoKindOf, nameOf } from "../resource.ts";

const keyring = "argocd-gpg-keys-cm";

/** The `signatureKeys` of projects. A global project's do not count, as in Argo CD. */
export class Signatures {
  /** For each definition of a project, its key ids. */
  readonly #ids = new Map<string, string[][]>();
  readonly #keys: [id: string, text: string][];

  constructor(resources: readonly Resource[]) {
    const bodies = resources.map(({ body }) => body);
    for (const body of bodies.filter((one) => argoKindOf(one) === "AppProject")) {
      const ids = mapsAt(body, ["spec", "signatureKeys"]).map((key) => keyId(stringAt(key, ["keyID"])));
      if (ids.length > 0) this.#ids.set(nameOf(body), [...(this.#ids.get(nameOf(body)) ?? []), ids]);
    }
    this.#keys = bodies
      .filter((body) => body.kind === "ConfigMap" && nameOf(body) === keyring)
      .flatMap((body) => Object.entries(mapAt(body, ["data"]) ?? {}))
      .map(([id, text]) => [keyId(id), String(text)]);
  }

  /** All that decides its answers. */
  get summary(): unknown {
    return [[...this.#ids], this.#keys];
  }

  areRequired(project: string): boolean {
    return this.#ids.has(project);
  }

  /** A source's keys, with the `verify` that the project asks for. A chart in a repository has none. Throws a `FieldError`. */
  verified<Location extends JsonMap | undefined>(location: Location, project: string): Location {
    const [first, ...others] = this.#ids.get(project) ?? [];
    if (!first) return location;
    const refuse = (fault: string): FieldError =>
      new FieldError(["spec", "project"], `the project ${project} has signatureKeys, ${fault}`);
    if (location?.git === undefined) throw refuse("which only a git repository can satisfy.");
    if (others.some((ids) => ids.join() !== first.join()))
      throw refuse("and is defined again with others. Keep one.");
    const texts = first.map((id) => {
      const [text, ...rivals] = new Set(this.#keys.flatMap(([name, one]) => (name === id ? [one] : [])));
      if (text === undefined)
        throw refuse(`but git has no key ${id}. Add the ConfigMap ${keyring}, with Argo CD's labels.`);
      const read =
        rivals.length > 0
          ? { fault: "is defined twice. Keep one." }
          : readPublicKeys("gpgKeys", Buffer.from(text));
      if ("fault" in read) throw refuse(`but ${id} in ${keyring} ${read.fault}`);
      return text;
    });
    return { ...location, verify: { gpgKeys: texts.join("\n") } };
  }
}

/** A fingerprint ends in its key's id. */
function keyId(text = ""): string {
  return text.slice(-16).toUpperCase();
}
