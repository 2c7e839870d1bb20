import { formatGitUrl, type GitUrl } from "../../../formats/git-url.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { Verification } from "../../../model/spec/verify.ts";
import type { Services } from "../../stage.ts";
import type { FetchRun } from "../fetch-run.ts";
import type { Repositories, Revision } from "../git/repositories.ts";
import { isCommitId } from "../git/repository.ts";
import { type SignedObject, type Verdict, verifyObject } from "./git-object.ts";
import { trustedKeys } from "./keys.ts";

interface Access {
  services: Services;
  repositories: Repositories;
  run: FetchRun;
}

type Check = (object: SignedObject, name: string) => Promise<Verdict>;

/** More than any release has, and few enough that a flood of tags costs little. */
const mostTags = 20;

/** Throws unless the revision is signed. No verdict is cached: keys expire, and are removed. */
export async function verifyRevision(
  url: GitUrl,
  revision: Revision,
  verification: Verification,
  access: Access,
): Promise<void> {
  const { services, repositories, run } = access;
  const { commit } = revision;
  const { signed } = verification;
  const keys = await trustedKeys(verification, "git", run.context);
  const check: Check = async (object, name) => {
    const { isGood, text } = await verifyObject(object, keys, { ...services, signal: run.context.signal });
    return { isGood, text: `the ${object.type} ${name} ${text}` };
  };

  const verdicts: Verdict[] = [];
  if (signed !== "tag") {
    const content = await repositories.readObject(url, commit, run);
    verdicts.push(await check({ type: "commit", id: commit, content }, commit.slice(0, 12)));
  }
  if (signed === undefined ? !verdicts[0]?.isGood : signed !== "commit") {
    const ofTag = await checkTags(url, revision, check, access);
    const untagged = { isGood: false, text: `${revision.ref ?? commit} has no annotated tag to verify` };
    if (ofTag || signed) verdicts.push(ofTag ?? untagged);
  }

  const tell = (isGood: boolean): string =>
    verdicts.flatMap((verdict) => (verdict.isGood === isGood ? verdict.text : [])).join(", and ");
  if (signed === "both" ? tell(false) : !tell(true)) {
    throw new PermanentError(
      `${formatGitUrl(url)} fails verification: ${tell(false)}. Sign it with a key that verify lists.`,
    );
  }
  run.context.log.info(`Verified ${formatGitUrl(url)}: ${tell(true)}`);
}

/** Of the tag that the ref names. A commit's id names none, so then any tag of that commit counts. */
async function checkTags(
  url: GitUrl,
  { commit, ref = commit }: Revision,
  check: Check,
  { repositories, run }: Access,
): Promise<Verdict | undefined> {
  const isNamed = (name: string): boolean =>
    isCommitId(ref) || [name, `tags/${name}`, `refs/tags/${name}`].includes(ref);
  const tags = (await repositories.annotatedTags(url, run)).filter(
    (tag) => tag.commit === commit && isNamed(tag.name),
  );
  let verdict: Verdict | undefined;
  for (const { name, id } of tags.slice(0, mostTags)) {
    const content = await repositories.readObject(url, id, run);
    // The signature covers these lines, and not the ref, which anyone who can push may point at an old tag.
    verdict = content.toString().startsWith(`object ${commit}\ntype commit\ntag ${name}\n`)
      ? await check({ type: "tag", id, content }, name)
      : { isGood: false, text: `the tag ${name} was made under another name, or for another object` };
    if (verdict.isGood) break;
  }
  return verdict;
}
