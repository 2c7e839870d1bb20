import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { loadBundle } from "../../../src/formats/olm/bundle.ts";
import { describeBundle, type Supplied } from "../../../src/formats/olm/describe.ts";
import { validateBundle } from "../../../src/formats/olm/validate.ts";
import { bundleFileSet, conversion, crd, csv, modes, type Parts, prefix, webhook } from "./bundles.ts";

const inspect = (parts?: Parts, supplied?: Supplied) =>
  describeBundle(loadBundle(bundleFileSet(parts), "."), supplied);
const validate = (parts?: Parts) => validateBundle(bundleFileSet(parts), ".");
const widget = { group: "example.com", version: "v1", kind: "Widget", plural: "widgets" };
const configMap = (name: string) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });
const annotated = (lines: string) => ({
  files: { "metadata/annotations.yaml": `annotations:\n  ${prefix}package.v1: example\n  ${lines}\n` },
});

describe("a bundle's description", () => {
  test("has every key, empty where the bundle says nothing", () => {
    expect(inspect({ spec: { version: null } })).toEqual({
      name: "example.v1.0.0",
      package: "example",
      version: "",
      channels: ["stable"],
      defaultChannel: "",
      replaces: "",
      skips: [],
      skipRange: "",
      substitutesFor: "",
      description: "",
      icons: [],
      providedApis: [widget],
      requiredApis: [],
      images: ["registry.example.com/manager:1"],
      bundleImage: "",
      dependencies: [],
      properties: [
        { type: "olm.package", value: { packageName: "example", version: "" } },
        { type: "olm.gvk", value: { group: "example.com", version: "v1", kind: "Widget" } },
      ],
      annotations: { [`${prefix}package.v1`]: "example", [`${prefix}channels.v1`]: "stable" },
      objects: [
        {
          apiVersion: csv().apiVersion,
          kind: "ClusterServiceVersion",
          name: "example.v1.0.0",
          file: "manifests/csv.yaml",
        },
        {
          apiVersion: crd().apiVersion,
          kind: crd().kind,
          name: "widgets.example.com",
          file: "manifests/widgets.yaml",
        },
      ],
    });
  });

  test("has the upgrade edges, with the skipRange unparsed", () => {
    const icon = [{ base64data: "AA==", mediatype: "image/png" }];
    const edges = { replaces: "example.v0.9.0", skips: ["example.v0.9.1"], description: "Widgets" };
    const annotations = { "olm.skipRange": "^1", "olm.substitutesFor": "example.v0.8.0" };
    expect(inspect({ annotations, spec: { ...edges, icon } })).toMatchObject({
      ...edges,
      version: "1.0.0",
      icons: icon,
      skipRange: "^1",
      substitutesFor: "example.v0.8.0",
    });
  });

  test("prefers a version that is supplied", () => {
    const { version, properties } = inspect({}, { version: "2.0.0" });
    expect([version, properties[0]?.value]).toEqual(["2.0.0", { packageName: "example", version: "2.0.0" }]);
  });

  test.each([
    ['" beta , alpha,,beta"', ["beta", "alpha"]],
    ['""', []],
    ["", []],
    ["4.10", ["4.10"]],
    ["yes", ["yes"]],
  ])("reads the channels %s as %j", (written, channels) => {
    expect(inspect(annotated(`${prefix}channels.v1: ${written}`)).channels).toEqual(channels);
  });

  test("ignores the annotations that name the media type and the directories", () => {
    const lines = ["manifests.v1: elsewhere/", "mediatype.v1: other", "channel.default.v1: beta"];
    const description = inspect(annotated(lines.map((line) => prefix + line).join("\n  ")));
    expect(description).toMatchObject({ defaultChannel: "beta", providedApis: [widget] });
  });

  test("provides each served version of each CRD once, and the owned API services, sorted", () => {
    const versions = [
      { name: "v2", served: true },
      { name: "v0", served: false },
      { name: "v1", served: true },
    ];
    const owned = [{ group: "a.io", version: "v1", kind: "Meter", name: "meters" }];
    const files = {
      "manifests/widgets.yaml": crd("example.com", { versions }),
      "manifests/single.yaml": crd("b.io", { version: "v1", versions: undefined }, "v1beta1"),
      "manifests/both.yaml": crd("c.io", { version: "v1" }, "v1beta1"),
    };
    expect(inspect({ files, spec: { apiservicedefinitions: { owned } } }).providedApis).toEqual([
      { group: "a.io", version: "v1", kind: "Meter", plural: "meters" },
      { ...widget, group: "b.io" },
      { ...widget, group: "c.io" },
      widget,
      { ...widget, version: "v2" },
    ]);
  });

  test("requires CRDs, split at the first dot, and API services", () => {
    const gear = { name: "gears.parts.example.com", version: "v2", kind: "Gear" };
    const spec = {
      customresourcedefinitions: { required: [gear, gear] },
      apiservicedefinitions: { required: [{ group: "a.io", version: "v1", kind: "Meter", name: "meters" }] },
    };
    expect(inspect({ spec }).requiredApis).toEqual([
      { group: "a.io", version: "v1", kind: "Meter", plural: "meters" },
      { group: "parts.example.com", version: "v2", kind: "Gear", plural: "gears" },
    ]);
  });

  test("lists images as a sorted set, with containers only of the deployment strategy", () => {
    const pod = { containers: [{ image: "d" }, { image: "b" }], initContainers: [{ image: "a" }] };
    const relatedImages = [{ image: "e" }, { image: "b" }];
    const { images, bundleImage } = inspect({ pod, spec: { relatedImages } }, { image: "c" });
    expect([images, bundleImage]).toEqual([["a", "b", "c", "d", "e"], "c"]);
    const install = { ...csv().spec.install, strategy: "other" };
    expect(inspect({ spec: { relatedImages, install } }).images).toEqual(["b", "e"]);
  });

  test("recognises metadata by its content, and merges properties without duplicates", () => {
    const dependencies = [
      { type: "olm.package", value: { packageName: "db", version: ">=1.0.0" } },
      { type: "olm.gvk", value: { group: "a.io", version: "v1", kind: "Meter" } },
      { type: "olm.label", value: { label: "fast" } },
      { type: "olm.constraint", value: { cel: { rule: "true" } } },
    ];
    const [own, shared, filed] = [1, 2, 3].map((value) => ({ type: "custom", value }));
    const derived = inspect().properties;
    const stale = { type: "olm.package", value: { packageName: "example", version: "0.1.0" } };
    const description = inspect({
      annotations: { "olm.properties": JSON.stringify([own, shared, stale]) },
      files: {
        "metadata/annotations.yaml": null,
        "metadata/a.json": JSON.stringify({ annotations: { [`${prefix}package.v1`]: "example" } }),
        "metadata/b": { dependencies },
        "metadata/c.yml": { properties: [shared, filed, ...derived] },
        "metadata/README.md": "Notes: these: are no YAML",
      },
    });
    expect(description.dependencies).toEqual(dependencies);
    expect(description.properties).toEqual([...derived, own, shared, filed]);
  });

  test("has every document of a file, whatever its name, and no dotfile", () => {
    const files = {
      "manifests/more": `---\n${stringify(configMap("a"))}---\n---\n${stringify(configMap("b"))}`,
      "manifests/.hidden.yaml": "[",
      "metadata/.annotations.yaml": "annotations: {}",
    };
    expect(inspect({ files }).objects.map(({ name }) => name)).toEqual([
      "example.v1.0.0",
      "a",
      "b",
      "widgets.example.com",
    ]);
  });

  test("is the same for files with a byte-order mark and CRLF", () => {
    const parts = annotated(`${prefix}channels.v1: 4.10`);
    const saved = [...bundleFileSet(parts)].map(([file, text]): [string, Buffer] => [
      file,
      Buffer.from(`\ufeff${String(text).replaceAll("\n", "\r\n")}`),
    ]);
    expect(describeBundle(loadBundle(new Map(saved), "."))).toEqual(inspect(parts));
  });
});

const owning = (entry: object) => ({
  spec: {
    customresourcedefinitions: {
      owned: [{ name: "widgets.example.com", version: "v1", kind: "Widget", ...entry }],
    },
  },
});
const withFile = (file: string, content: string | object | null) => ({ files: { [file]: content } });
const withCrd = (content: object) => withFile("manifests/widgets.yaml", content);

test.each<[string, Parts]>([
  [
    "manifests/: the directory is missing or empty",
    { files: { "manifests/csv.yaml": null, "manifests/widgets.yaml": null } },
  ],
  ["manifests/: no ClusterServiceVersion", withFile("manifests/csv.yaml", null)],
  ["metadata/: no annotations were read", withFile("metadata/annotations.yaml", null)],
  ["package.v1 is missing", withFile("metadata/annotations.yaml", { annotations: {} })],
  [
    "metadata/z.yaml:1: the annotations are in metadata/annotations.yaml",
    withFile("metadata/z.yaml", { annotations: {} }),
  ],
  [
    "manifests/z.yaml:1: a second ClusterServiceVersion, after the one in manifests/csv.yaml:1",
    withFile("manifests/z.yaml", csv()),
  ],
  ["owned[0].name must be a plural and a group", owning({ name: "widgets" })],
  [
    "required[0].name must be a plural and a group",
    { spec: { customresourcedefinitions: { required: [{ name: "a", version: "v1", kind: "A" }] } } },
  ],
  ["it owns gears.example.com", owning({ name: "gears.example.com" })],
  ["it owns widgets.other.com", owning({ name: "widgets.other.com" })],
  ["as Widget (example.com/v2)", owning({ version: "v2" })],
  ["as Gear (example.com/v1)", owning({ kind: "Gear" })],
  [
    "no CustomResourceDefinition in the bundle serves that",
    withCrd(crd("example.com", { versions: [{ name: "v1", served: false }] })),
  ],
  ["manifests/widgets.yaml:1: spec.names must be a map", withCrd(crd("example.com", { names: "Widget" }))],
  [
    "spec.versions must list at least one version",
    withCrd(crd("example.com", { versions: [], version: "v1" })),
  ],
  ["apiVersion must be one of: apiextensions.k8s.io/v1,", withCrd(crd("example.com", {}, "v2"))],
  ["manifests/z.yaml:1:", withFile("manifests/z.yaml", "a: b: c")],
  ["manifests/z.txt:1: expected a Kubernetes object", withFile("manifests/z.txt", "notes")],
  ["manifests/z/a.yaml: a bundle has no subdirectories", withFile("manifests/z/a.yaml", configMap("a"))],
  ["metadata/z.yaml:1:", withFile("metadata/z.yaml", "a: b: c")],
  ["spec.version must be a string, but YAML reads it as a number", { spec: { version: 1.5 } }],
  ["spec.skips must be a list", { spec: { skips: "example.v0" } }],
  ["spec.replaces must be a string", { spec: { replaces: ["example.v0"] } }],
  ["spec.icon[0] must be a map", { spec: { icon: ["AA=="] } }],
  [
    "spec.install.spec.deployments[0].spec.template.spec.containers must be a list",
    { pod: { containers: "a" } },
  ],
  ["olm.properties must be a list in JSON", { annotations: { "olm.properties": "[" } }],
  ["properties[0].value is missing", withFile("metadata/p.yaml", { properties: [{ type: "a" }] })],
  [
    "dependencies[0].value.version must be a range",
    withFile("metadata/d.yaml", {
      dependencies: [{ type: "olm.package", value: { packageName: "a", version: "^1" } }],
    }),
  ],
])("a bundle cannot be read: %s", (message, parts) => {
  expect(() => inspect(parts)).toThrow(message);
  expect(validate(parts).problems).toEqual([expect.stringContaining(message)]);
});

const hooks = (...webhookdefinitions: object[]) => ({
  spec: { webhookdefinitions, installModes: modes("AllNamespaces") },
});
const validating = (fields?: object) => webhook("Validating", "example.com", fields);

test.each<[string, Parts]>([
  ['spec.version is "v1.0.0"', { spec: { version: "v1.0.0" } }],
  ['olm.skipRange is "^1.0.0"', { annotations: { "olm.skipRange": "^1.0.0" } }],
  [
    "Pod a is of a kind that OLM does not allow",
    withFile("manifests/a.yaml", { ...configMap("a"), kind: "Pod" }),
  ],
  ["widgets.example.com is in manifests/a.yaml already", withFile("manifests/a.yaml", crd())],
  ['has the deploymentName "other"', hooks(validating({ deploymentName: "other" }))],
  [
    "the API service v1.a.io has",
    { spec: { apiservicedefinitions: { owned: [{ group: "a.io", version: "v1", kind: "A" }] } } },
  ],
  ["more than one ValidatingAdmissionWebhook", hooks(validating(), validating())],
  ['name "No_good" is not valid', hooks(validating({ generateName: "No_good" }))],
  ["could lock the cluster", hooks(validating({ rules: [{ apiGroups: ["*"] }] }))],
  [
    "Narrow its rules",
    hooks(validating({ rules: [{ apiGroups: ["admissionregistration.k8s.io"], resources: ["*"] }] })),
  ],
  ["AllNamespaces must be the only", { spec: { webhookdefinitions: [conversion("example.com")] } }],
  [
    "more than one conversion webhook",
    hooks(conversion("example.com"), conversion("example.com", { generateName: "b" })),
  ],
  ["names widgets.other.com", hooks(conversion("other.com"))],
  [
    "preserveUnknownFields must be false",
    { ...hooks(conversion("example.com")), ...withCrd(crd("example.com", { preserveUnknownFields: true })) },
  ],
])("a bundle can be read but is not valid: %s", (message, parts) => {
  expect(inspect(parts).package).toBe("example");
  expect(validate(parts).problems).toEqual([expect.stringContaining(message)]);
});

test.each<[string, Parts]>([
  ["v1beta1, which Kubernetes 1.22 removed", withCrd(crd("example.com", {}, "v1beta1"))],
  ["supports no install mode", { spec: { installModes: modes() } }],
  ['strategy is not "deployment"', { spec: { install: { strategy: "other" } } }],
])("a bundle is valid but cannot be installed: %s", (message, parts) => {
  expect(validate(parts)).toMatchObject({ problems: [], obstacles: [expect.stringContaining(message)] });
});

test("no problem hides another", () => {
  const { problems } = validate({
    annotations: { "olm.skipRange": "~1" },
    spec: {
      skips: 1,
      replaces: 2,
      webhookdefinitions: [{ type: "Other" }, validating({ deploymentName: "b" })],
    },
    files: { "metadata/annotations.yaml": null, "manifests/widgets.yaml": "[", "manifests/z.yaml": csv() },
  });
  const causes = [
    "widgets.yaml:",
    "metadata/",
    "a second",
    "replaces",
    "skips",
    "[0].type",
    "it owns",
    "skipRange",
    '"b"',
  ];
  expect(problems).toEqual(causes.map((cause) => expect.stringContaining(cause)));
});
