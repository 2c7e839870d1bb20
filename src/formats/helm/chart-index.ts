import { PermanentError } from "../../model/errors.ts";
import { mapAt, mapsAt, stringAt } from "../../model/json.ts";
import { describeUnknown } from "../unknown-name.ts";
import { readYaml } from "../yaml/yaml.ts";
import { textAt } from "./chart.ts";

export interface IndexEntry {
  version: string;
  /** As the index has it, and so perhaps relative to the repository. */
  url: string;
  /** With its algorithm. */
  digest?: string | undefined;
}

/** The versions of one chart in a repository's `index.yaml`. */
export function readIndex(bytes: Buffer, chart: string, file: string): IndexEntry[] {
  const entries = mapAt(readYaml(withoutOthers(bytes, chart), file)[0]?.value, ["entries"]);
  if (!entries) throw new PermanentError(`${file} is not the index of a chart repository. Check the URL.`);
  if (!Object.hasOwn(entries, chart)) {
    const names = Object.keys(entries);
    const problem = names.length > 0 ? describeUnknown("chart", chart, names) : "it lists no charts.";
    throw new PermanentError(`${file}: ${problem}`);
  }
  return mapsAt(entries, [chart]).flatMap((entry) => {
    const [version, url] = [textAt(entry, "version"), stringAt(entry, ["urls", 0])];
    const digest = textAt(entry, "digest")?.replace(/^(?!\w+:)/, "sha256:");
    return version && url ? [{ version, url, digest: digest?.toLowerCase() }] : [];
  });
}

/** An index can be tens of megabytes. In Helm's own layout, the other charts are cut down to their names. */
function withoutOthers(bytes: Buffer, chart: string): Buffer {
  const text = bytes.toString();
  if (/^ +(?:- )?(?:[\w<]+: )?\*[\w-]+\r?$/m.test(text)) return bytes;
  const sections = text.split(/(?<=\n)(?=[^ \r\n#]| {2}[^-\s#])/).map((section) => {
    const [heading, name] = /^ {2}([\w.-]+):(?=\r?\n {2,}- )/.exec(section) ?? [];
    return name === undefined || name === chart ? section : `${heading}\n`;
  });
  return Buffer.from(sections.join(""));
}
