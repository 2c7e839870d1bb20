import type { Api } from "../../formats/olm/csv.ts";
import type { BundleDescription } from "../../formats/olm/describe.ts";
import type { Entry } from "../../formats/olm/metadata.ts";
import type { Validation } from "../../formats/olm/validate.ts";
import { stringifyJson } from "../../model/json.ts";
import { count, type Line, spansOf, styled, table } from "./text.ts";

/** What the bundle lacks is left out. */
export function descriptionLines(bundle: BundleDescription): Line[] {
  const icons = bundle.icons.filter(({ base64data }) => base64data);
  const facts = Object.entries({
    Name: bundle.name,
    Package: bundle.package,
    Version: bundle.version,
    Channels: bundle.channels.join(", "),
    "Default channel": bundle.defaultChannel,
    Replaces: bundle.replaces,
    Skips: bundle.skips.join(", "),
    "Skip range": bundle.skipRange,
    "Substitutes for": bundle.substitutesFor,
    "Bundle image": bundle.bundleImage,
    Icons: icons
      .map(
        ({ mediatype, base64data }) =>
          `${mediatype} (${count(Buffer.byteLength(base64data, "base64"), "byte")})`,
      )
      .join(", "),
  });
  const description = bundle.description.trim();
  const sections = Object.entries({
    "Provided APIs": table(bundle.providedApis.map(apiRow)),
    "Required APIs": table(bundle.requiredApis.map(apiRow)),
    Images: bundle.images,
    Dependencies: table(bundle.dependencies.map(entryRow)),
    Properties: table(bundle.properties.map(entryRow)),
    Annotations: table(Object.entries(bundle.annotations)),
    Objects: table(bundle.objects.map(({ kind, name, file }) => [kind, name, styled("dim", file)])),
    Description: description ? description.split("\n") : [],
  });
  return [
    ...table(
      facts.filter(([, value]) => value).map(([label, value]) => [styled("bold", `${label}:`), value]),
    ),
    ...sections.flatMap(([heading, lines]: [string, Line[]]): Line[] =>
      lines.length === 0 ? [] : ["", [styled("bold", `${heading}:`)], ...lines.map(indented)],
    ),
  ];
}

export function validationLines(location: string, { problems, obstacles }: Validation): Line[] {
  const verdict = obstacles.length > 0 ? "is a valid bundle, but cannot be installed" : "is a valid bundle";
  return [
    ...problems.map((message) => [styled("red", "error: "), message]),
    ...obstacles.map((message) => [styled("yellow", "warning: "), message]),
    `${location} ${problems.length > 0 ? `has ${count(problems.length, "problem")}` : verdict}.`,
  ];
}

function indented(line: Line): Line {
  return line === "" ? line : ["  ", ...spansOf(line)];
}

function apiRow({ group, version, kind, plural }: Api): string[] {
  return [`${group}/${version}`, kind, plural];
}

function entryRow({ type, value }: Entry): string[] {
  return [type, stringifyJson(value)];
}
