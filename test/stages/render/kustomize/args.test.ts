import { expect, it } from "vitest";
import { kustomizeArguments } from "../../../../src/stages/render/kustomize/args.ts";

it.each([
  [["--load-restrictor LoadRestrictionsNone"]],
  [["--load-restrictor", "LoadRestrictionsNone", ""]],
  [['  --load_restrictor="LoadRestrictions"\\None ']],
])("splits %j into words as a shell would", (buildArgs) => {
  expect(kustomizeArguments(buildArgs)).toEqual(["--load-restrictor=LoadRestrictionsNone"]);
});

it.each([
  ["--enable-exec", '"--enable-exec" is not allowed'],
  ["--enable_alpha_plugins=true", "is not allowed"],
  ["--reorder none -o out.yaml", '"-o" is not allowed'],
  ["../other", "is not allowed"],
  ["'--reorder none'", "is not allowed"],
  ["--reorder --enable-exec", "--reorder takes legacy or none"],
  ["--reorder 'none", "a quote is not closed"],
])("refuses %s", (argument, message) => {
  expect(() => kustomizeArguments([argument])).toThrow(message);
});
