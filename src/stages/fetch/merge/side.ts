import { type Address, allowsAddress } from "../../../formats/address-pattern.ts";
import { withoutUserInfo } from "../../../formats/git-url.ts";
import { repositoryKey } from "../../../formats/repository-key.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { MergeTerms } from "../../../model/spec/pull-requests.ts";
import type { PlainSource } from "../../../model/spec/source.ts";
import type { StageContext } from "../../stage.ts";

/** An address that a source's files name: a remote base, a submodule, a file or a chart. */
export interface Named {
  /** As in "The submodule". */
  role: string;
  /** As it is written. */
  text: string;
  /** Absent if it is malformed. */
  address: Address | undefined;
}

/**
 * The base or the merge result, as fetch reads it for a merge diff. A worker's credentials, and its place in the network,
 * reach further than the request's author does. So only what is `listed` may go into a render besides the repository.
 */
export class MergeSide {
  /** The refusal of each address that it has used, and that is not listed. */
  readonly unlisted = new Map<string, string>();
  /** Whether it has read anything but the repository. */
  hasLeft = false;

  /** The merge result is given its `base`. It may use what that has, but only to find that nothing has changed. */
  constructor(
    private readonly terms: MergeTerms,
    private readonly listed: readonly string[],
    private readonly log: StageContext["log"],
    private readonly base?: MergeSide,
  ) {}

  /** Whether the request would move this source. */
  moves(source: PlainSource): boolean {
    return source.kind === "git" && source.ref === this.terms.base && this.isOwn(source.url);
  }

  isOwn(url: string): boolean {
    return repositoryKey(url) === this.terms.repository;
  }

  /** The commit to merge into the source's, if any. */
  headFor(source: PlainSource): string | undefined {
    return this.base && this.moves(source) ? this.terms.head : undefined;
  }

  /** Throws before the merge result contacts an address of the author's choice. */
  admit({ role, text, address }: Named): void {
    this.hasLeft = true;
    if (address && this.listed.some((pattern) => allowsAddress(pattern, address))) return;
    const refusal = `${role} ${shown(text)} is outside this repository, so a pull request may not read it. If all who can open one may read it, add it to pullRequests.diff.sources.`;
    if (this.base && !this.base.unlisted.has(text)) throw new PermanentError(refusal);
    this.unlisted.set(text, refusal);
  }

  /** For work that asks a host, whose words may hold a credential. */
  async quietly<T>(subject: string, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof PermanentError)) throw error;
      this.log.info(error.message);
      throw new PermanentError(`${subject} cannot be read. Towline's log says why.`);
    }
  }

  read<T>(named: Named, work: () => Promise<T>): Promise<T> {
    this.admit(named);
    return this.quietly(`${named.role} ${shown(named.text)}`, work);
  }
}

function shown(text: string): string {
  return withoutUserInfo(text).replace(/[?#].*/s, "");
}
