import { withoutUserInfo } from "../../formats/git-url.ts";
import type { ReferenceRole } from "../../formats/kustomize/kustomization.ts";
import { isHttpUrl, parseRemoteBase } from "../../formats/kustomize/remote.ts";
import { isManifestFile } from "../../formats/manifests/files.ts";
import { PermanentError } from "../../model/errors.ts";
import { LimitError } from "../../model/team.ts";
import type { Remotes } from "./pack.ts";

export type Remote =
  { kind: "file"; content: Buffer } | ({ kind: "base"; path: string } & Awaited<ReturnType<Remotes["open"]>>);

/** Fetches what a kustomization names by URL. An HTTP URL that may be either is tried as a file, then with git. */
export async function fetchRemote(role: ReferenceRole, target: string, remotes: Remotes): Promise<Remote> {
  const base = role === "file" || role === "keyed" ? undefined : parseRemoteBase(target);
  const namesFile = isHttpUrl(target) && isManifestFile(target.replace(/[?#].*/, ""));
  if (!base || (namesFile && role !== "component")) {
    return { kind: "file", content: await remotes.download(target) };
  }
  const openBase = async (): Promise<Remote> => ({
    kind: "base",
    path: base.path,
    ...(await remotes.open(base)),
  });
  if (base.marked || role === "component" || !isHttpUrl(target)) return openBase();

  let asFile = `${withoutUserInfo(target)} is a web page, not a manifest.`;
  try {
    const content = await remotes.download(target);
    if (!/^\s*</.test(content.toString("utf8", 0, 1024))) return { kind: "file", content };
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    asFile = error.message;
  }
  return openBase().catch((error: unknown) => {
    throw error instanceof PermanentError && !(error instanceof LimitError)
      ? new PermanentError(`${asFile} As a base: ${error.message}`)
      : error;
  });
}
