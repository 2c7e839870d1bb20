import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PermanentError, TransientError } from "../../../model/errors.ts";
import { cutShort } from "../../../model/secret-mask.ts";
import type { Verification } from "../../../model/spec/verify.ts";
import type { Programs } from "../../../programs/programs.ts";
import { nameOf } from "../../../registry/blobs.ts";
import type { RepositoryClient } from "../../../registry/client.ts";
import type { StageContext } from "../../stage.ts";
import { withScratch } from "../scratch.ts";
import { trustedKeys } from "./keys.ts";
import { withRelay } from "./registry-relay.ts";

const limits = { timeoutMs: 120_000, maxOutputBytes: 16 * 2 ** 20, maxMemoryBytes: 768 * 2 ** 20 };

/** Throws unless one of the keys has signed the digest. No verdict is cached: keys and signatures are removed. */
export async function verifyArtifact(
  client: RepositoryClient,
  digest: string,
  verification: Verification,
  { programs, context }: { programs: Programs; context: StageContext },
): Promise<void> {
  const { cosignKey: keys } = await trustedKeys(verification, "oci", context);
  const name = nameOf(client, digest);
  await withScratch("verify", (directory) =>
    withRelay(client, async ({ host, repository, token, errors }) => {
      await writeFile(
        join(directory, "config.json"),
        JSON.stringify({ auths: { [host]: { registrytoken: token } } }),
      );
      // As a proxy the relay refuses everything, so cosign reaches no other host.
      const proxy = `http://${host}`;
      const env = { HOME: directory, DOCKER_CONFIG: directory, HTTP_PROXY: proxy, HTTPS_PROXY: proxy };
      const args = ["verify", "--key=cosign.pub", "--insecure-ignore-tlog", `${repository}@${digest}`];
      let said = "";
      for (const key of keys) {
        await writeFile(join(directory, "cosign.pub"), key);
        const options = { ...limits, cwd: directory, env, signal: context.signal };
        const { ending, stderr } = await programs.run("cosign", args, options);
        if (ending === "success") return context.log.info(`Verified the cosign signature of ${name}`);
        if (ending === "timeout") throw new TransientError(`cosign did not verify ${name} in time.`);
        said = /^Error: (.*)/m.exec(stderr)?.[1] ?? stderr;
      }
      if (errors.length > 0) throw errors[0];
      const gist = cutShort(said.replaceAll(repository, client.repository.id).replace(/\p{Cc}+/gu, " "), 300);
      const fault = /no signatures found/.test(said)
        ? "it is not signed"
        : `no key of verify has signed it (cosign said: ${gist})`;
      throw new PermanentError(`${name} fails verification: ${fault}. Sign it with a key that verify lists.`);
    }),
  );
}
