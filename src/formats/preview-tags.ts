import { isMap, type Json, type JsonPath } from "../model/json.ts";
import { spellTag } from "./template/tags.ts";

/**
 * By tag, a text that is valid wherever the tag's value is: in a name, a label and an image's tag. So a preview's definition
 * is checked and built once, with the config, and a request's text never passes through a parser of ours.
 */
export const tagMarks = {
  number: "tl0pr0number",
  branch: "tl0pr0branch",
  slug: "tl0pr0slug",
  revision: "tl0pr0revision",
  revision7: "tl0pr0seven",
  revision8: "tl0pr0eight",
} as const;

export type PreviewTag = keyof typeof tagMarks;
export const previewTags = Object.keys(tagMarks).filter((key): key is PreviewTag => key in tagMarks);

const anyMark = new RegExp(Object.values(tagMarks).join("|"), "g");
const maxSlugLength = 40;

/** The keys below which a text is the app's own data, and no name, address or syntax. */
const dataKeys = ["values", "context", "annotations"];

export function hasMark(text: string, tags: readonly PreviewTag[] = previewTags): boolean {
  return tags.some((tag) => text.includes(tagMarks[tag]));
}

export function withMarks(text: string): string {
  return previewTags.reduce((all, tag) => all.replaceAll(spellTag(`pr.${tag}`), tagMarks[tag]), text);
}

export function withTags(text: string): string {
  return replaceMarks(text, (tag) => spellTag(`pr.${tag}`));
}

/** In one pass, so that no value is read again. */
function replaceMarks(text: string, valueFor: (tag: PreviewTag) => string): string {
  return text.replace(anyMark, (found) => {
    const tag = previewTags.find((one) => tagMarks[one] === found);
    return tag ? valueFor(tag) : found;
  });
}

export interface TagValues {
  number: number;
  /** Its author chose it. */
  branch: string;
  revision: string;
}

/** `path` is where the text is. The branch is as its author wrote it only in data, and elsewhere it is its slug. */
export function fillText(text: string, { number, branch, revision }: TagValues, path: JsonPath = []): string {
  const slug = slugOf(branch);
  const isData = path.slice(0, -1).some((step) => dataKeys.includes(String(step)));
  const values: Record<PreviewTag, string> = {
    number: String(number),
    branch: isData ? branch : slug,
    slug,
    revision,
    revision7: revision.slice(0, 7),
    revision8: revision.slice(0, 8),
  };
  return replaceMarks(text, (tag) => values[tag]);
}

/** It fits in a DNS label. */
export function slugOf(branch: string): string {
  const words = branch.toLowerCase().match(/[a-z0-9]+/g) ?? ["branch"];
  return words.join("-").slice(0, maxSlugLength).replace(/-$/, "");
}

/** Changes every text but the keys. */
export function mapTexts(
  value: Json,
  change: (text: string, path: JsonPath) => string,
  path: JsonPath = [],
): Json {
  if (typeof value === "string") return change(value, path);
  if (Array.isArray(value)) return value.map((item, at) => mapTexts(item, change, [...path, at]));
  if (!isMap(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapTexts(item, change, [...path, key])]),
  );
}
