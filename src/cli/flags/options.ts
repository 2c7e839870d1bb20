import { type Command, Option } from "commander";
import { type DeployKind, kinds } from "../../model/kinds.ts";
import { fieldsSet, type OptionTraits, RequestOptions, requestOptions } from "../../model/options.ts";
import { checked, text } from "./flags.ts";

/** Adds the flag of each request option that the kind takes. */
export function addOptionFlags(command: Command, kind: DeployKind): void {
  for (const [, { flag, schema }] of flagsOf(kind)) {
    const option = new Option(flag.usage, flag.help);
    if (option.required) option.argParser((value) => checked(schema, text(value)));
    command.optionsGroup(flag.group).addOption(option);
  }
  command.optionsGroup("How:");
}

/** The request's fields for the flags of `addOptionFlags`. */
export function optionsOf(flags: RequestOptions, kind: DeployKind): RequestOptions & { kind: DeployKind } {
  // Commander gives `wait: true` for an absent --no-wait.
  const given = new Set(fieldsSet({ ...flags, wait: flags.wait === false ? false : undefined }));
  const names = new Set(flagsOf(kind).map(([name]) => name));
  const entries = Object.entries(flags).filter(([name]) => given.has(name) && names.has(name));
  return { ...RequestOptions.parse(Object.fromEntries(entries)), kind };
}

function flagsOf(kind: DeployKind): [name: string, option: Required<OptionTraits>][] {
  return [...requestOptions].flatMap(([name, { flag, ...option }]) =>
    flag && option.takenBy(kinds[kind]) ? [[name, { ...option, flag }]] : [],
  );
}
