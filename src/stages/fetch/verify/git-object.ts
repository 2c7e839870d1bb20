import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PermanentError, TransientError } from "../../../model/errors.ts";
import { cutShort } from "../../../model/secret-mask.ts";
import { verifiers } from "../../../model/spec/verify.ts";
import type { Programs, RunResult } from "../../../programs/programs.ts";
import { withScratch } from "../scratch.ts";
import type { TrustedKeys } from "./keys.ts";

export interface SignedObject {
  type: "commit" | "tag";
  id: string;
  content: Buffer;
}

export interface Verdict {
  isGood: boolean;
  /** Completes a sentence that names the object. */
  text: string;
}

/** Nothing of the worker's own keyring, no agent left running, and no key from a server. */
const gpgSettings = "batch\nno-autostart\nno-auto-key-retrieve\ndisable-dirmngr\ntrust-model always\n";

const fields = { SSH: "allowedSigners", GPG: "gpgKeys" } as const;

const reasons: readonly [sign: RegExp, reason: string][] = [
  [/REVKEYSIG/, "which is revoked"],
  [/EXP(?:KEY)?SIG|key has expired|key is not yet valid/, "which has expired, or is not valid yet"],
  [/BADSIG|incorrect signature/, "but the signature does not fit its content"],
];

/** Asks git, in a repository that holds only this object, so that no other's config or refs have a say. */
export async function verifyObject(
  { type, id, content }: SignedObject,
  keys: TrustedKeys,
  { programs, signal }: { programs: Programs; signal: AbortSignal },
): Promise<Verdict> {
  const text = content.toString();
  const signature =
    type === "commit"
      ? /^gpgsig\S* (.*)/m.exec(text.split("\n\n")[0] ?? "")?.[1]
      : text.match(/^-----BEGIN .*/gm)?.at(-1);
  if (signature === undefined) return { isGood: false, text: "is not signed" };
  const format = signature.includes("SSH") ? "SSH" : "GPG";
  const field = fields[format];
  if (!/^-----BEGIN (?:SSH|PGP) /.test(signature))
    return { isGood: false, text: "has a signature that is neither SSH nor GPG" };
  if (keys[field].length === 0)
    return { isGood: false, text: `is signed with ${format}, and verify has no ${field}` };

  return withScratch("verify", async (directory) => {
    await programs.locate(verifiers[field]);
    const env = {
      HOME: directory,
      GNUPGHOME: directory,
      GIT_DIR: directory,
      GIT_CONFIG_NOSYSTEM: "1",
      LC_ALL: "C",
    };
    const run = async (name: string, args: string[], input?: Buffer): Promise<RunResult> => {
      const result = await programs.run(name, args, {
        cwd: directory,
        env,
        input,
        timeoutMs: 60_000,
        signal,
      });
      if (result.ending === "timeout") throw new TransientError(`${name} did not check a signature in time.`);
      return result;
    };
    await prepare(directory, id, keys.allowedSigners);
    // One at a time, since some may be armoured and others binary.
    for (const key of format === "GPG" ? keys.gpgKeys : []) {
      const { ending } = await run("gpg", ["--import"], key);
      if (ending !== "success") throw new PermanentError("gpg cannot read a key of verify. Export it again.");
    }
    const stored = await run("git", ["hash-object", "-w", "--literally", "--stdin", "-t", type], content);
    if (stored.stdout.toString().trim() !== id)
      throw new PermanentError(
        `The content of the ${type} ${id} does not have that id. The repository is damaged.`,
      );
    const { ending, stderr } = await run("git", [`verify-${type}`, "--raw", id]);
    const key = /(?:key |SIG )(SHA256:[\w+/]+|[\dA-F]{16})\b/.exec(stderr)?.[1];
    const signed = `is signed by the ${format} key ${key}`;
    if (ending === "success") return { isGood: true, text: signed };
    if (!key)
      return {
        isGood: false,
        text: `has a signature that git refuses: ${cutShort(stderr.replace(/\p{Cc}+/gu, " ").trim(), 200)}`,
      };
    const reason = reasons.find(([sign]) => sign.test(stderr))?.[1] ?? `which is not among ${field}`;
    return { isGood: false, text: `${signed}, ${reason}` };
  });
}

async function prepare(directory: string, id: string, allowedSigners: readonly Buffer[]): Promise<void> {
  const config = [
    "[core]\nbare = true\nrepositoryformatversion = 1",
    `[extensions]\nobjectFormat = ${id.length === 64 ? "sha256" : "sha1"}`,
    '[gpg "ssh"]\nallowedSignersFile = signers',
    '[gpg "x509"]\nprogram = false\n',
  ];
  const files = {
    HEAD: "ref: refs/heads/none\n",
    config: config.join("\n"),
    signers: Buffer.concat(allowedSigners),
    "gpg.conf": gpgSettings,
  };
  await Promise.all([
    ...["objects", "refs"].map((name) => mkdir(join(directory, name))),
    ...Object.entries(files).map(([name, content]) => writeFile(join(directory, name), content)),
  ]);
}
