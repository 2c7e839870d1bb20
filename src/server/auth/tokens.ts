import { readableSecrets } from "../../config/secret.ts";
import type { TokenConfig } from "../../config/server.ts";
import { UsageError } from "../../model/errors.ts";
import { isSameSecret } from "./principal.ts";

/** `derive` turns a token's value into what `given` should be, if that is not the value itself. */
export function findToken(
  tokens: readonly TokenConfig[],
  given: string,
  derive = (value: string): string => value,
): TokenConfig | undefined {
  const [match] = tokens.filter(({ token }) =>
    readableSecrets([token]).some(
      (value) => value.trim() !== "" && isSameSecret(derive(value.trim()), given),
    ),
  );
  return match;
}

/** Refuses tokens that could never be used, or never told apart. */
export function checkTokens(tokens: readonly TokenConfig[]): void {
  const names = new Map<string, string>();
  for (const { name, token } of tokens) {
    const value = token.reveal().trim();
    if (!/^[!-~]+$/.test(value)) {
      throw new UsageError(`The token ${name} is empty, or holds a space or a character outside ASCII.`);
    }
    if (names.has(value))
      throw new UsageError(`The tokens ${names.get(value)} and ${name} have the same value.`);
    names.set(value, name);
  }
}
