import type { NetworkUrl } from "../../formats/git-url.ts";
import { sha256 } from "../../model/digest.ts";
import { PermanentError } from "../../model/errors.ts";
import { normalizeHost } from "../../model/image-reference.ts";
import { mapAt } from "../../model/json.ts";
import type { AccessFields, SecretRef } from "../../model/spec/source-access.ts";
import type { StageContext } from "../stage.ts";
import { readSourceSecret } from "./source-secret.ts";

/** What the Secrets of a source or a chart give, for the host of `address` alone. */
export interface Login {
  address: NetworkUrl;
  /** Differs whenever anything below does, so a key for caches. */
  id: string;
  /** Names the Secret in messages. */
  origin: string;
  username: string | undefined;
  password: string | undefined;
  bearerToken: string | undefined;
  dockerConfig: string | undefined;
  sshKey: string | undefined;
  knownHosts: string | undefined;
  /** The text of a PEM file. */
  authority: string | undefined;
  insecure: boolean;
}

/** A host as the worker's config knows it. */
export interface LoginHost {
  address: NetworkUrl;
  /** The config's key for such hosts. */
  section: "repositories" | "registries";
  hasCredentials: boolean;
  hasAuthority: boolean;
}

interface ReadSecret {
  origin: string;
  data: ReadonlyMap<string, string>;
}

const authorityKeys = ["ca.crt", "caFile"];
const credentialKeys = ["password", "bearerToken", ".dockerconfigjson", "identity", "sshPrivateKey"];
/** Argo CD's Secret for a public repository has only its `url`. */
const knownKeys = [...credentialKeys, ...authorityKeys, "known_hosts", "url"];
const unsupportedKeys = [
  "tls.key",
  "keyFile",
  "tlsClientCertKey",
  "githubAppPrivateKey",
  "gcpServiceAccountKey",
];

/** Reads Secrets in the formats of Flux and of Argo CD. Nothing if the config is to stand in for all of them. */
export async function readLogin(
  fields: AccessFields,
  host: LoginHost,
  context: StageContext,
): Promise<Login | undefined> {
  const { address, hasCredentials, hasAuthority } = host;
  const secret = fields.secret && (await readSecret(fields.secret, hasCredentials, host, context));
  const trust =
    fields.caSecret && (await readSecret(fields.caSecret, hasCredentials || hasAuthority, host, context));
  const insecure = fields.insecure ?? false;
  if (!secret && !trust && !insecure) return undefined;
  if (secret?.data.has("identity") && secret.data.has("password") && address.protocol === "ssh")
    throw new PermanentError(`${secret.origin} has a key with a passphrase. Store the key without one.`);
  const bearerToken = secret?.data.get("bearerToken")?.trim();
  if (/\p{Cc}/u.test(bearerToken ?? ""))
    throw new PermanentError(`The bearerToken of ${secret?.origin} is not one line.`);
  const content = {
    username: secret?.data.get("username"),
    password: secret?.data.get("password"),
    bearerToken,
    dockerConfig: secret?.data.get(".dockerconfigjson"),
    sshKey: secret?.data.get("identity") ?? secret?.data.get("sshPrivateKey"),
    knownHosts: secret?.data.get("known_hosts"),
    authority: [trust, secret].flatMap((one) => authorityKeys.flatMap((key) => one?.data.get(key) ?? []))[0],
    insecure,
  };
  const id = sha256(JSON.stringify([address.protocol, address.host, content]));
  return { ...content, address, id, origin: (secret ?? trust)?.origin ?? "the app" };
}

async function readSecret(
  ref: SecretRef,
  mayBeAbsent: boolean,
  { address, section }: LoginHost,
  context: StageContext,
): Promise<ReadSecret | undefined> {
  const { deploy, spec, secrets } = context;
  const cluster = deploy.options.offline ? undefined : await context.cluster();
  const namespace = ref.namespace ?? spec.namespace ?? cluster?.namespace ?? "default";
  const origin = `the Secret ${namespace}/${ref.name}`;
  const object = cluster && (await readSourceSecret(namespace, ref.name, context));
  if (!object) {
    const problem = cluster ? "does not exist" : "cannot be read with --offline";
    if (!mayBeAbsent)
      throw new PermanentError(
        `${address.host} needs ${origin}, which ${problem}, or an entry under "${section}".`,
      );
    context.log.info(`Using "${section}" for ${address.host}, since ${origin} ${problem}.`);
    return undefined;
  }
  const data = new Map<string, string>();
  for (const [key, encoded] of Object.entries(mapAt(object, ["data"]) ?? {})) {
    const text = Buffer.from(String(encoded), "base64").toString();
    if (text) data.set(key, text);
    if (credentialKeys.includes(key)) secrets.add(text.trim());
  }
  const fault = faultOf(data, address);
  if (fault) throw new PermanentError(`${address.host} cannot be reached with ${origin}: ${fault}.`);
  return { origin, data };
}

function faultOf(data: ReadSecret["data"], { host }: NetworkUrl): string | undefined {
  const unsupported = unsupportedKeys.find((key) => data.has(key));
  if (unsupported) return `it has ${unsupported}, a kind of credential that Towline does not support`;
  if (!knownKeys.some((key) => data.has(key))) return `it has none of the keys ${knownKeys.join(", ")}`;
  // Argo CD's Secrets say which repository they are for, in any of git's forms or with no scheme.
  const [, meant] = /^(?:[\w+]+:\/\/)?(?:[^/]*@)?(\[.*?\]|[^/:]+)/.exec(data.get("url")?.trim() ?? "") ?? [];
  const isForOther = meant !== undefined && normalizeHost(meant) !== normalizeHost(host.replace(/:\d+$/, ""));
  return isForOther ? "its url names another host" : undefined;
}
