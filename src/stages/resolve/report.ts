import { splitApiVersion } from "../../model/identity.ts";
import type { SeenImage } from "../../model/images.ts";
import { compareText } from "../../model/tags/order.ts";
import type { Rendered } from "../outputs.ts";
import type { Choice } from "./choose.ts";
import { scopeOf } from "./occurrences.ts";

const sortedBy = ["image", "namespace", "deployment", "container", "resultImage"] as const;

/** kluctl's list of seen images: an entry for each occurrence, sorted. */
export function reportImages(choices: readonly Choice[], directories: Rendered["directories"]): SeenImage[] {
  const report = choices.map(({ occurrence, ...chosen }) => {
    const { identity, apiVersion, origin } = occurrence.object;
    return {
      image: occurrence.image,
      ...chosen,
      ...scopeOf(occurrence),
      object: { ...identity, version: splitApiVersion(apiVersion).version },
      versionFilter: occurrence.query?.policy.description,
      deployTags: [origin.install],
      deploymentDir: directories[origin.install] ?? ".",
    };
  });
  return report.sort((a, b) => sortedBy.reduce((order, key) => order || compareText(a[key], b[key]), 0));
}
