import { formatGitUrl, type GitUrl, readUrl } from "../../../formats/git-url.ts";
import { gitAddress, httpAddress, ociAddress } from "../../../formats/reach.ts";
import { parseOciUrl } from "../../../model/oci-url.ts";
import type { PlainSource } from "../../../model/spec/source.ts";
import type { Remotes } from "../../../sources/closures/pack.ts";
import type { MergeSide, Named } from "./side.ts";

/** How a side of a merge diff reaches beyond a source. */
export function confinedRemotes(remotes: Remotes, side: MergeSide): Remotes {
  return {
    download: async (url) => side.read(byUrl("The file", url), () => remotes.download(url)),
    async chart(address): ReturnType<Remotes["chart"]> {
      const { repo, chart } = address;
      const named = byUrl("The chart", repo ? `${repo.replace(/\/+$/, "")}/${chart}` : chart);
      const opened = await side.read(named, () => remotes.chart(address));
      return { ...opened, files: () => side.read(named, () => opened.files()) };
    },
    async open(base): ReturnType<Remotes["open"]> {
      const url = readUrl(base.url);
      const named = { role: "The remote base", text: base.url, address: url && gitAddress(url) };
      return side.read(named, () => remotes.open(base));
    },
  };
}

export function namedRepository(role: string, url: GitUrl): Named {
  return { role, text: formatGitUrl(url), address: gitAddress(url) };
}

/** Nothing for files that the definition holds itself. */
export function namedPart(part: PlainSource): Named | undefined {
  const role = "The source";
  if (part.kind === "inline") return undefined;
  if (part.kind === "dir")
    return { role, text: part.dir, address: { protocol: "file", host: "", path: part.dir } };
  if (part.kind === "oci") return byUrl(role, part.url);
  const url = readUrl(part.url);
  return { role, text: part.url, address: url && gitAddress(url) };
}

function byUrl(role: string, text: string): Named {
  if (!text.startsWith("oci://"))
    return { role, text, address: URL.canParse(text) ? httpAddress(new URL(text)) : undefined };
  const image = parseOciUrl(text);
  return { role, text, address: image && ociAddress(image.repository) };
}
