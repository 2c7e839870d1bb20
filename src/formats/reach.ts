import { sha256 } from "../model/digest.ts";
import type { Repository } from "../model/image-reference.ts";
import { isOpen, LimitError, type Limits, refusal } from "../model/team.ts";
import { type Address, allowsAddress, deniesAddress } from "./address-pattern.ts";
import { formatGitUrl, type GitUrl, withoutUserInfo } from "./git-url.ts";

/** The addresses that an app may fetch: those that the `sources` of all its limits allow. */
export class Reach {
  /**
   * What a cache's key must add. An address may redirect, and a commit have submodules, so what one app has fetched
   * from an address that another may use can still be beyond that other. Empty for an app that may fetch anything.
   */
  readonly viewpoint: string[];
  readonly #limits: readonly Limits[];

  constructor(limits: readonly Limits[] = []) {
    this.#limits = limits.filter(({ sources }) => !isOpen(sources));
    const lists = this.#limits.map(({ sources }) => sources);
    this.viewpoint = lists.length > 0 ? [sha256(JSON.stringify(lists))] : [];
  }

  get isLimited(): boolean {
    return this.#limits.length > 0;
  }

  /** A sentence that names the address and the limit, if one does not allow it. `role` is as in "The submodule". */
  refusal(role: string, address: Address): string | undefined {
    const isDenial = (pattern: string): boolean =>
      this.#limits.some(({ sources }) => sources?.includes(`!${pattern}`));
    const reason = refusal(this.#limits, "sources", `${role} ${nameOf(address)}`, (pattern) =>
      (isDenial(pattern) ? deniesAddress : allowsAddress)(pattern, address),
    );
    return reason && withoutUserInfo(reason);
  }

  /** `aliases` are other names of the same content, any of which will do. */
  enforce(role: string, address: Address, aliases: readonly Address[] = []): void {
    const reason = this.refusal(role, address);
    if (reason && aliases.every((alias) => this.refusal(role, alias))) throw new LimitError(reason);
  }
}

export function gitAddress(url: GitUrl): Address {
  return { host: "", ...url, isGit: true };
}

export function httpAddress({ protocol, host, pathname }: URL): Address {
  return { protocol: protocol === "http:" ? "http" : "https", host, path: pathname };
}

export function ociAddress({ host, path }: Pick<Repository, "host" | "path">): Address {
  return { protocol: "oci", host, path };
}

function nameOf({ protocol, host, path, username = "" }: Address): string {
  if (protocol === "oci") return `oci://${host}/${path}`;
  return formatGitUrl({
    protocol,
    host,
    path,
    username,
    password: "",
    scp: protocol === "ssh" && !path.startsWith("/"),
  });
}
