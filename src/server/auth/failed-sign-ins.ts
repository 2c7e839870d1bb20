import type { onErrorAsyncHookHandler } from "fastify";
import { noteSignIn, type Witness } from "../../pipeline/audit/note.ts";
import { refusalOf } from "../errors.ts";

/** The `onError` hook of a route that signs someone in. */
export function noteFailedSignIns(witness: Witness): onErrorAsyncHookHandler {
  return async (request, _reply, error) =>
    noteSignIn(witness, { from: request.ip, failure: refusalOf(error, request).message });
}
