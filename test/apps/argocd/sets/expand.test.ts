import { describe, expect, test, vi } from "vitest";
import { FieldError } from "../../../../src/apps/argocd/field-error.ts";
import { expandApplicationSet } from "../../../../src/apps/argocd/sets/expand.ts";
import { PermanentError, TransientError } from "../../../../src/model/errors.ts";
import type { JsonMap } from "../../../../src/model/json.ts";
import { data } from "../../../formats/go-template/cases.ts";
import { applicationCases, refusedByArgo, refusedSets, renderedByArgo, rowCases } from "./cases.ts";
import { setOf, setOfTemplates, worldOf } from "./world.ts";

const row = "generators: [list: {elements: [{id: a}]}]";
const expand = (spec: string | JsonMap, options = {}, world = worldOf()) =>
  expandApplicationSet(setOf("set", spec, options), world);

async function outputs(spec: string | JsonMap, id: string, out: string) {
  const { applications } = await expand(spec, { id, out });
  return Object.fromEntries(
    applications.map(({ metadata }) => [metadata.name.slice(4), metadata.annotations.out]),
  );
}

describe("as Argo CD's controller does", () => {
  test.each(rowCases.map((each) => [each.promise, each] as const))(
    "%s",
    async (_, { spec, id, out, expected }) => {
      expect(await outputs(spec, id, out)).toEqual(expected);
    },
  );

  test.each(applicationCases)("%s", async (_, spec, expected) => {
    const metadata = { ...expected.metadata, namespace: "argocd" };
    expect((await expand(spec)).applications).toEqual([
      { apiVersion: "argoproj.io/v1alpha1", kind: "Application", metadata, spec: expected.spec },
    ]);
  });

  test.each(renderedByArgo)("renders %s", async (template, expected) => {
    const { applications } = await expandApplicationSet(setOfTemplates("set", [template], data), worldOf());
    expect(applications[0].metadata.annotations[0]).toBe(expected);
  });

  test.each(refusedByArgo)("refuses %s", async (template, reason) => {
    await expect(expandApplicationSet(setOfTemplates("set", [template], data), worldOf())).rejects.toThrow(
      reason,
    );
  });

  test.each(refusedSets)("refuses the set %#", async (spec, message) => {
    await expect(expand(spec)).rejects.toThrow(message);
  });
});

test("a matrix fills the second generator's values from the first's row, as Argo CD 3.5 does", async () => {
  const spec = `
    goTemplate: true
    generators:
    - matrix:
        generators:
        - list: {elements: [{id: a}]}
        - clusters: {selector: {matchLabels: {env: dev}}, values: {first: "{{.id}}", own: "{{.name}}"}}`;
  expect(await outputs(spec, "{{.id}}", "{{.values}}")).toEqual({ a: "map[first:a own:dev]" });
});

test.each([
  [undefined, true, true],
  ["sync", true, true],
  ["create-only", false, false],
  ["create-update", true, false],
  ["create-delete", false, true],
])("applicationsSync %s updates: %s, deletes: %s", async (policy, updatesExisting, deletesVanished) => {
  const spec = policy ? `${row}\nsyncPolicy: {applicationsSync: ${policy}}` : row;
  expect(await expand(spec)).toMatchObject({ updatesExisting, deletesVanished, warnings: [] });
});

test("warns that edits to live Applications are not kept", async () => {
  const { warnings } = await expand(
    `${row}\nignoreApplicationDifferences: [{jsonPointers: [/spec/syncPolicy]}]`,
  );
  expect(warnings).toMatchObject([{ path: ["spec", "ignoreApplicationDifferences"] }]);
});

test.each([
  [
    "generators: [scmProvider: {}]",
    'spec.generators.0.scmProvider: the generator "scmProvider" asks an outside',
  ],
  ["generators: [lists: {}]", 'spec.generators.0.lists: the generator "lists" is unknown'],
  ["generators: [clusters: null]", "spec.generators.0: names no generator"],
  [
    "generators: [matrix: {generators: [list: {elements: []}, plugin: {}]}]",
    "spec.generators.0.matrix.generators.1.plugin: the generator",
  ],
  ["generators: [git: {repoUrl: a, revision: b}]", "spec.generators.0.git.repoUrl: is an unknown field"],
  ["generators: [clusters: {values: {a: 1}}]", "spec.generators.0.clusters.values.a: must be a string"],
  [
    "generators: [git: {repoURL: a, revision: b, directories: [{path: 'a['}]}]",
    "spec.generators.0.git.directories.0.path: the pattern has",
  ],
  [`${row}\ngoTemplates: true`, "spec.goTemplates: is an unknown field"],
  [`${row}\ngoTemplateOptions: [strict]`, "spec.goTemplateOptions.0: must be one of"],
  [
    `${row}\nstrategy: {type: RollingSync}`,
    'spec.strategy.type: the strategy "RollingSync" is not supported',
  ],
  [`${row}\ntemplate: {metadata: {name: A_b}}`, 'spec.template.metadata.name: a row gives the name "A_b"'],
  [`${row}\ntemplate: {spec: {}}`, "spec.template.metadata.name: a row gives an Application with no name"],
  [
    `${row}\ntemplatePatch: "operation: {}"`,
    "spec.templatePatch: in the rendered patch, operation is an unknown",
  ],
  [`${row}\ntemplatePatch: "spec: {$retainKeys: [a]}"`, 'spec.templatePatch: the directive "$retainKeys"'],
  [
    `${row}\ngoTemplate: true\ntemplatePatch: "a: b\\nc: {{ now }}"`,
    'spec.templatePatch: line 2 of the text: the function "now" reads the time',
  ],
])("reports what it cannot honour: %s", async (spec, message) => {
  await expect(expand(spec)).rejects.toThrow(message);
});

test("an error is permanent, and has the path of the template that holds the field", async () => {
  const own = "template: {spec: {sources: [{path: '{{ uuidv4 }}'}]}}";
  const error = await expand(`goTemplate: true\ngenerators: [list: {elements: [{id: a}], ${own}}]`).catch(
    (e) => e,
  );
  expect(error).toBeInstanceOf(FieldError);
  expect(error).toBeInstanceOf(PermanentError);
  expect(error.path).toEqual(["spec", "generators", 0, "list", "template", "spec", "sources", 0, "path"]);
  expect(error.problem).toContain('"uuidv4" is random');
});

describe("repositories", () => {
  const spec = `
    generators:
    - matrix:
        generators:
        - list: {elements: [{id: a}, {id: b}]}
        - git: {repoURL: url, revision: HEAD, files: [{path: envs/config.json}]}`;

  test("are opened and read once, and only for the files that match", async () => {
    const opened = await worldOf().repository("", "");
    const read = vi.fn(opened.read);
    const repository = vi.fn(async () => ({ ...opened, read }));
    await expand(spec, { id: "{{id}}" }, { clusters: [], repository });
    expect(repository.mock.calls).toEqual([["url", "HEAD"]]);
    expect(read.mock.calls).toEqual([[["envs/config.json"]]]);
  });

  test("fail the set with their own error, and never give fewer rows", async () => {
    const error = new TransientError("down");
    await expect(expand(spec, {}, { clusters: [], repository: () => Promise.reject(error) })).rejects.toBe(
      error,
    );
    const forgetful = async () => ({ paths: ["envs/config.json"], read: async () => new Map() });
    await expect(expand(spec, {}, { clusters: [], repository: forgetful })).rejects.toThrow("cannot be read");
  });
});

test("__proto__ is a key like any other, and the set is not changed", async () => {
  const spec = JSON.parse(`{
    "goTemplate": true,
    "generators": [{"list": {"elements": [{"__proto__": {"bad": "row"}, "key": "__proto__"}]}}],
    "template": {"metadata": {"name": "a"}, "spec": {"{{.key}}": {"bad": "{{.__proto__.bad}}{{$_ := set .__proto__ \\"x\\" 1}}"}}},
    "templatePatch": "spec: {__proto__: {worse: 1}, constructor: {prototype: {bad: 1}}}"
  }`);
  const before = JSON.stringify(spec);
  const { applications } = await expand(spec);
  expect(JSON.stringify(applications[0].spec)).toBe(
    '{"__proto__":{"bad":"row","worse":1},"constructor":{"prototype":{"bad":1}}}',
  );
  expect(Object.keys(Object.prototype)).toEqual([]);
  expect(JSON.stringify(spec)).toBe(before);
});

describe("limits", () => {
  const list = (key: string, length: number) => ({
    list: { elements: Array.from({ length }, (_, index) => ({ [key]: String(index) })) },
  });
  const matrix = (...generators: JsonMap[]) => ({ matrix: { generators } });
  const id = "{{.a}}-{{.b}}";

  test("leave room for 10,000 Applications, while the process does other work", async () => {
    const otherWork = vi.fn();
    setImmediate(otherWork);
    const spec = { goTemplate: true, generators: [matrix(list("a", 100), list("b", 100))] };
    expect((await expand(spec, { id, out: "{{ .a | upper | quote }}" })).applications).toHaveLength(10_000);
    expect(otherWork).toHaveBeenCalled();
  });

  test("refuse more rows", async () => {
    const generators = [matrix(matrix(list("a", 1000), list("b", 1000)), list("c", 1000))];
    await expect(expand({ generators })).rejects.toThrow(
      "spec.generators.0.matrix.generators.0.matrix: the rows are past the limit of 10,000.",
    );
  });

  test("refuse too much output", async () => {
    const spec = { goTemplate: true, generators: [list("a", 100)] };
    await expect(expand(spec, { id: "{{.a}}", out: '{{ repeat 1000000 "a" }}' })).rejects.toThrow(
      "past the limit",
    );
  });

  test("refuse too many repositories, a large file and deep values", async () => {
    const git = { git: { repoURL: "{{a}}", revision: "", files: [{ path: "a" }] } };
    await expect(expand({ generators: [matrix(list("a", 101), git)] })).rejects.toThrow(
      "past the limit of 100.",
    );
    const large = worldOf({ a: "#".repeat(2 ** 20 + 1) });
    await expect(expand({ generators: [git] }, {}, large)).rejects.toThrow("a is past the limit of 1 MiB.");
    const template = Array.from({ length: 10_000 }).reduce((spec) => ({ spec }), {});
    await expect(expand({ generators: [], template })).rejects.toThrow("nested more than 200 levels");
  });
});
