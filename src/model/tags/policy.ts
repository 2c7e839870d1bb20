import semver from "semver";
import { UsageError } from "../errors.ts";
import { parseTagFilter, type TagFilter } from "./filter.ts";
import { compareText, compareVersions, type Version } from "./order.ts";

/** Which tags a placeholder or a rule accepts, and how they rank. */
export interface TagPolicy {
  /** For reports and messages. Policies with equal descriptions choose alike. */
  description: string;
  rank: TagFilter;
}

/** What cosign and the referrers API store beside an image. None of them can be run. */
const attachmentTag = /^sha(?:256|512)-(?:[0-9a-f]+\.(?:sig|att|sbom)|[0-9a-f]{64,}(?:\.\w+)?)$/;

/** A lone number as long as a date or a commit is no major version. */
const longestLoneMajor = 6;

/** With neither filter nor range, the stable versions. Throws a `UsageError` that says what is wrong. */
export function parseTagPolicy(terms: {
  filter?: string | undefined;
  range?: string | undefined;
}): TagPolicy {
  const rangeText = terms.range ?? (terms.filter === undefined ? "*" : undefined);
  const filter = parseTagFilter(terms.filter ?? "semver()");
  const range = rangeText === undefined ? undefined : parseRange(rangeText);
  return {
    description: [terms.filter, rangeText && `range ${rangeText}`].filter(Boolean).join(" and "),
    rank(tag) {
      const version = attachmentTag.test(tag) ? undefined : filter(tag);
      if (!version || !range) return version;
      return satisfies({ ...version, suffix: preRelease(tag, version, filter) }, range) ? version : undefined;
    },
  };
}

/** The highest tag that passes. Of tags that rank alike, the last in byte order, however they were listed. */
export function highestTag(tags: Iterable<string>, { rank }: TagPolicy): string | undefined {
  let best: { tag: string; version: Version } | undefined;
  for (const tag of tags) {
    const version = rank(tag);
    if (!version) continue;
    if (!best || (compareVersions(version, best.version) || compareText(tag, best.tag)) > 0) {
      best = { tag, version };
    }
  }
  return best?.tag;
}

/** A suffix that the filter insists on, such as `-alpine`, marks a variant. Of `-rc1-alpine`, `-rc1` is left. */
function preRelease(tag: string, { suffix }: Version, filter: TagFilter): string {
  const release = tag.slice(0, tag.length - suffix.length);
  const [stage = ""] = /^[-._]?(?:alpha|beta|rc|pre|preview|dev|snapshot)[.\d]*(?=[-_])/i.exec(suffix) ?? [];
  return [suffix, stage].find((part) => part && filter(release + suffix.slice(part.length))) ?? "";
}

function parseRange(text: string): semver.Range {
  if (text.trim() === "" || semver.validRange(text) === null) {
    throw new UsageError(
      `the range "${text}" is not valid. Write it as for npm, such as "^1.2" or ">=1 <3".`,
    );
  }
  return new semver.Range(text);
}

function satisfies({ numbers, suffix }: Version, range: semver.Range): boolean {
  const [major, minor = "0", patch = "0"] = numbers;
  if (major === undefined || (numbers.length === 1 && major.length > longestLoneMajor)) return false;
  return range.test(`${major}.${minor}.${patch}${suffix && `-${suffix.replace(/^[-._]/, "")}`}`);
}
