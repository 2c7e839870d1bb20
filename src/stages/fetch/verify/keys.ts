import { readFile, stat } from "node:fs/promises";
import { configuredKeys } from "../../../config/local-reads.ts";
import { readPublicKeys } from "../../../formats/public-keys.ts";
import { messageOf, PermanentError } from "../../../model/errors.ts";
import { mapAt } from "../../../model/json.ts";
import type { SecretRef } from "../../../model/spec/source-access.ts";
import { type KeyField, keyFields, type PublicKeys, type Verification } from "../../../model/spec/verify.ts";
import type { StageContext } from "../../stage.ts";
import { readSourceSecret } from "../source-secret.ts";

export type TrustedKeys = Record<KeyField, Buffer[]>;

interface KeyFile {
  field: KeyField;
  /** For messages. */
  origin: string;
  content: Buffer;
}

/** As much as a Secret holds. */
const maxBytes = 2 ** 20;

/** Read anew each time, so that a key which is removed stops counting at once. */
export async function trustedKeys(
  verification: Verification,
  kind: "git" | "oci",
  context: StageContext,
): Promise<TrustedKeys> {
  const files = verification.secret ? await filesInSecret(verification.secret, kind, context) : [];
  for (const field of keyFields) {
    const keys = verification[field];
    if (keys) files.push(await fileOf(field, keys, context));
  }
  const trusted: TrustedKeys = { allowedSigners: [], gpgKeys: [], cosignKey: [] };
  for (const { field, origin, content } of files) {
    const read = readPublicKeys(field, content);
    if ("fault" in read) throw new PermanentError(`verify reads ${origin}, which ${read.fault}`);
    trusted[field].push(...read.keys);
  }
  return trusted;
}

async function fileOf(field: KeyField, keys: PublicKeys, { config, spec }: StageContext): Promise<KeyFile> {
  if (keys.kind === "text") return { field, origin: field, content: Buffer.from(keys.text) };
  const origin = keys.kind === "env" ? `$${keys.name}` : `the file ${keys.name}`;
  const entry = configuredKeys(config, spec, keys);
  if (!entry) {
    throw new PermanentError(
      `verify reads ${origin}, but this worker's config does not name it for ${spec.app}. Add it there, or give the keys as text.`,
    );
  }
  if (entry.kind === "env") return { field, origin, content: Buffer.from(process.env[entry.name] ?? "") };
  try {
    const found = await stat(entry.path);
    if (found.isFile() && found.size <= maxBytes)
      return { field, origin, content: await readFile(entry.path) };
  } catch (error) {
    throw new PermanentError(`verify cannot read ${origin}: ${messageOf(error)}`);
  }
  throw new PermanentError(`verify reads ${origin}, which must be a regular file of at most 1 MiB.`);
}

async function filesInSecret(ref: SecretRef, kind: "git" | "oci", context: StageContext): Promise<KeyFile[]> {
  const { deploy, spec } = context;
  if (deploy.options.offline)
    throw new PermanentError(
      `verify reads the Secret ${ref.name}, which needs a cluster. Leave out --offline.`,
    );
  const namespace = ref.namespace ?? spec.namespace ?? (await context.cluster()).namespace;
  const origin = `the Secret ${namespace}/${ref.name}`;
  const secret = await readSourceSecret(namespace, ref.name, context);
  if (!secret) throw new PermanentError(`verify reads ${origin}, which does not exist. Create it first.`);
  const files = Object.entries(mapAt(secret, ["data"]) ?? {}).flatMap(([name, encoded]) => {
    const field = fieldOfEntry(name, kind);
    return field
      ? [{ field, origin: `${name} of ${origin}`, content: Buffer.from(String(encoded), "base64") }]
      : [];
  });
  if (files.length > 0) return files;
  const advice = kind === "oci" ? " Its name must end in .pub." : "";
  throw new PermanentError(`verify reads ${origin}, which has no key.${advice}`);
}

function fieldOfEntry(name: string, kind: "git" | "oci"): KeyField | undefined {
  if (kind === "oci") return name.endsWith(".pub") ? "cosignKey" : undefined;
  return name.endsWith(".sshpub") ? "allowedSigners" : "gpgKeys";
}
