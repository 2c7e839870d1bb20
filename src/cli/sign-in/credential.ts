import { z } from "zod";
import type { HttpClientOptions } from "../../client/transport.ts";
import { messageOf, TransientError, UsageError } from "../../model/errors.ts";
import type { SecretMask } from "../../model/secret-mask.ts";
import { storedToken } from "./logins.ts";

/** GitHub's tokens last five minutes, which a deploy may not. */
const renewAfterMs = 60_000;

export interface Credential {
  token: HttpClientOptions["token"];
  /** What to do if the server refuses it. */
  advice: string;
}

/** `$TOWLINE_TOKEN`, else a GitHub Actions job's own identity, else what `towline login` has stored. */
export async function credentialFor(server: string, secrets: Pick<SecretMask, "add">): Promise<Credential> {
  const { TOWLINE_TOKEN: given, TOWLINE_AUDIENCE: audience } = process.env;
  if (!given && audience)
    return {
      token: actionsTokens(audience, secrets),
      advice: "Check $TOWLINE_AUDIENCE and the server's grants.",
    };
  const token = given || (await storedToken(server));
  if (token) secrets.add(token);
  if (given) return { token, advice: "Check $TOWLINE_TOKEN." };
  const login = `"towline login --server ${server}"`;
  return {
    token,
    advice: token ? `Run ${login}.` : `Set $TOWLINE_TOKEN. Or, with a provider, run ${login}.`,
  };
}

function actionsTokens(audience: string, secrets: Pick<SecretMask, "add">): () => Promise<string> {
  const { ACTIONS_ID_TOKEN_REQUEST_URL: address = "", ACTIONS_ID_TOKEN_REQUEST_TOKEN: bearer } = process.env;
  const url = URL.parse(address);
  if (!url || !bearer) {
    throw new UsageError(
      '$TOWLINE_AUDIENCE is for a GitHub Actions job with the permission "id-token: write". Elsewhere, put the identity token in $TOWLINE_TOKEN.',
    );
  }
  secrets.add(bearer);
  url.searchParams.set("audience", audience);
  let last: { token: string; at: number } | undefined;
  return async () => {
    if (last && performance.now() - last.at < renewAfterMs) return last.token;
    try {
      const headers = { authorization: `Bearer ${bearer}` };
      const response = await fetch(url, { headers, signal: AbortSignal.timeout(30_000) });
      if (!response.ok) throw new Error(`it answered ${response.status}`);
      last = {
        token: z.object({ value: z.string() }).parse(await response.json()).value,
        at: performance.now(),
      };
    } catch (cause) {
      throw new TransientError(`GitHub Actions gave no identity token: ${messageOf(cause)}.`, { cause });
    }
    secrets.add(last.token);
    return last.token;
  };
}
