import type { AllowedKeys } from "../../../formats/sops/metadata.ts";
import { objectRef } from "../../../kube/wire.ts";
import { PermanentError } from "../../../model/errors.ts";
import { mapAt } from "../../../model/json.ts";
import { enforce, named } from "../../../model/team.ts";
import { limitsOf } from "../../limits.ts";
import type { StageContext } from "../../stage.ts";

/** What an app may decrypt with. */
export interface SopsKey {
  /** For messages. */
  description: string;
  identities: string[];
  allow: AllowedKeys;
  /** What to do about a file that it does not open. */
  advice: string;
}

export function configuredKey(name: string, context: StageContext): SopsKey {
  enforce(limitsOf(context), "sopsKeys", `The SOPS key "${name}"`, named(name));
  const { age, allow = {} } = context.config.sopsKeys.get(name) ?? {};
  return {
    description: `the SOPS key "${name}"`,
    identities: age ? identitiesIn(age.reveal(), `sopsKeys.${name}.age`, context) : [],
    allow,
    advice: `Encrypt it for that key, or add one of those to sopsKeys.${name}.`,
  };
}

/** Of Flux's format only age is read. The rest are credentials for services, which only the config can allow. */
export async function keyInSecret(name: string, namespace: string, context: StageContext): Promise<SopsKey> {
  const description = `Secret ${namespace}/${name}`;
  if (context.deploy.options.offline)
    throw new PermanentError(`decrypt reads ${description}, which needs a cluster. Leave out --offline.`);
  const cluster = await context.cluster();
  const secret = await cluster.get(objectRef("v1", "Secret", namespace, name), { signal: context.signal });
  if (!secret)
    throw new PermanentError(`decrypt reads ${description}, which does not exist. Create it first.`);
  const entries = Object.entries(mapAt(secret, ["data"]) ?? {});
  const identities = entries
    .filter(([key]) => key.endsWith(".agekey"))
    .flatMap(([key, value]) =>
      identitiesIn(Buffer.from(String(value), "base64").toString(), `${key} in ${description}`, context),
    );
  const unread = entries.map(([key]) => key).filter((key) => !key.endsWith(".agekey"));
  const advice =
    unread.length > 0
      ? `Only the Secret's *.agekey entries are supported, and not ${unread.join(", ")}. For other types of key, use sopsKeys.`
      : "Add its identity to the Secret, under a name that ends in .agekey.";
  return { description, identities, allow: {}, advice };
}

/** The identity of a plugin would have SOPS start a program. */
function identitiesIn(text: string, subject: string, { secrets }: StageContext): string[] {
  const identities = text.match(/(?<=^\s*)AGE-SECRET-KEY-[A-Z\d-]+/gm) ?? [];
  for (const identity of identities) secrets.add(identity);
  if (identities.length > 0) return identities;
  throw new PermanentError(
    `${subject} holds no age identity, which is a line that begins with AGE-SECRET-KEY-. SSH keys, plugins and passphrases are not supported.`,
  );
}
