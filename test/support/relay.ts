import { onTestFinished } from "vitest";
import { type Relay, type Relayed, startRelay } from "../../bench/relay.ts";
import { tempDirectory } from "./files.ts";
import { sandbox } from "./sandbox.ts";

/** A way to the sandbox's API server on which a test can hold or fail requests. */
export async function testRelay() {
  const relay = await startRelay(sandbox().kubeconfig, await tempDirectory());
  onTestFinished(() => relay.close());
  return relay;
}

export function deferred() {
  let resolve = () => {};
  const promise = new Promise<void>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** Holds the requests that match until `release`. `arrived` resolves with the first. */
export function holdRequests(relay: Relay, matches: (request: Relayed) => boolean = () => true) {
  const [arrival, gate] = [deferred(), deferred()];
  relay.intercept = async (request) => {
    if (!matches(request)) return;
    arrival.resolve();
    await gate.promise;
  };
  return { arrived: arrival.promise, release: gate.resolve };
}
