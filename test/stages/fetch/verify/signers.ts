import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import which from "which";
import { parseConfig } from "../../../../src/config/load.ts";
import { type gitRepository, tempDirectory } from "../../../support/index.ts";
import type { fetcher } from "../fetcher.ts";
import { sshKeyPair } from "../hosts.ts";

export const lacks = (program: string) => !which.sync(program, { nothrow: true });

type Repository = Awaited<ReturnType<typeof gitRepository>>;

function signer(settings: string[], env: Record<string, string> = {}) {
  const all = ["user.name=Test", "user.email=test@example.com", ...settings].flatMap((one) => ["-c", one]);
  const git = ({ directory }: Repository, ...args: string[]) =>
    execa("git", [...all, ...args], { cwd: directory, env });
  return {
    /** Gives the new commit's id. */
    async commit(repository: Repository) {
      await git(repository, "commit", "--quiet", "--allow-empty", "--gpg-sign", "--message=Signed");
      return repository.git("rev-parse", "HEAD");
    },
    tag: (repository: Repository, name: string) => git(repository, "tag", "--sign", "--message=Signed", name),
  };
}

export async function sshSigner() {
  const key = await sshKeyPair();
  return {
    ...signer(["gpg.format=ssh", `user.signingKey=${key.file}`]),
    key,
    line: `dev@example.com ${key.public}`,
  };
}

export async function gpgSigner() {
  const env = { GNUPGHOME: await tempDirectory() };
  const gpg = (...args: string[]) =>
    execa("gpg", ["--batch", ...args], { env, encoding: "buffer", stripFinalNewline: false });
  onTestFinished(async () => void (await execa("gpgconf", ["--kill", "gpg-agent"], { env, reject: false })));
  await gpg("--passphrase=", "--quick-generate-key", "test@example.com", "ed25519");
  return {
    ...signer(["user.signingKey=test@example.com"], env),
    exported: async (...options: string[]) => Buffer.from((await gpg("--export", ...options)).stdout),
    async revoke() {
      const [, id] =
        /^fpr:+(\w+)/m.exec(Buffer.from((await gpg("--list-keys", "--with-colons")).stdout).toString()) ?? [];
      const certificate = await readFile(join(env.GNUPGHOME, "openpgp-revocs.d", `${id}.rev`), "utf8");
      await execa("gpg", ["--batch", "--import"], { env, input: certificate.replace(/^:-/m, "-") });
    },
  };
}

/** It signs with no transparency log, and so asks no host but the registry. */
export async function cosignSigner() {
  const cwd = await tempDirectory();
  const cosign = (...args: string[]) =>
    execa("cosign", args, { cwd, env: { COSIGN_PASSWORD: "", HOME: cwd } });
  await cosign("generate-key-pair");
  await cosign("signing-config", "create", "--out=config.json");
  await cosign("trusted-root", "create", "--out=root.json");
  const formats = {
    bundle: ["--signing-config=config.json", "--trusted-root=root.json"],
    tag: ["--use-signing-config=false", "--tlog-upload=false", "--new-bundle-format=false"],
  };
  return {
    key: await readFile(join(cwd, "cosign.pub"), "utf8"),
    sign: (image: string, format: keyof typeof formats) =>
      cosign("sign", "--yes", "--key=cosign.key", ...formats[format], image),
  };
}

type Fetch = Awaited<ReturnType<typeof fetcher>>;

/** Fetches an app that is written as in a config, which is the worker's too. */
export function fetchApp(fetch: Fetch, keys: object, options: Parameters<Fetch>[1] = {}) {
  const config = { ...options.config, apps: { shop: { cluster: "sandbox", ...keys } } };
  const [spec] = parseConfig({ ...config, clusters: { sandbox: {} } }, process.cwd()).apps.get("shop") ?? [];
  return fetch(spec?.source as never, { ...options, config, spec: { ...spec, ...options.spec } });
}
