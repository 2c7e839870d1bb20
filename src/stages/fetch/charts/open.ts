import { PermanentError } from "../../../model/errors.ts";
import type { ChartAddress, OpenChart } from "../../../sources/remote-chart.ts";
import { loginToRegistry } from "../oci/login.ts";
import { referenceOf } from "../oci/source.ts";
import type { ChartAccess } from "./chart.ts";
import { openInRegistry, tagOf } from "./registry.ts";
import { openInRepository } from "./repository.ts";

/** Chooses the version. `pinned` is the `pinOf` an earlier deploy's chart, to be used in its place. */
export async function openChart(
  { chart, repo, version, secret, caSecret, insecure, verify }: ChartAddress,
  access: ChartAccess,
  pinned?: string,
): Promise<OpenChart> {
  const [pinnedVersion, digest] = pinned?.split("@") ?? [];
  const wanted = pinnedVersion || version;
  let opened: OpenChart;
  if (repo === undefined || repo.startsWith("oci://")) {
    const url = repo === undefined ? chart : `${repo.replace(/\/+$/, "")}/${chart}`;
    const run = await loginToRegistry(tagOf(url), { secret, caSecret, insecure }, access.run);
    opened = await openInRegistry({ url, version: wanted, digest }, { ...access, run });
    await access.artifacts.verify(referenceOf(tagOf(url)), opened.digest, verify, run);
  } else if (verify) {
    throw new PermanentError(`The chart ${chart} cannot be verified, since it is not in an OCI registry.`);
  } else if (/^https?:\/\//.test(repo) && URL.canParse(repo)) {
    opened = await openInRepository({ repo, chart, version: wanted, secret, caSecret }, access);
  } else {
    throw new PermanentError(
      `The repository of ${chart} is not an https://, http:// or oci:// URL. Names from "helm repo add" mean nothing here.`,
    );
  }
  const label = [opened.name, opened.version].filter(Boolean).join(" ");
  if (digest !== undefined && opened.digest !== digest) {
    throw new PermanentError(
      `The chart ${label} was published again since it was ${digest}. Deploy it anew.`,
    );
  }
  access.run.context.log.info(`Using the chart ${label} at ${opened.digest.slice(0, 19)}`);
  return opened;
}

export function pinOf({ version = "", digest }: OpenChart): string {
  return `${version}@${digest}`;
}
