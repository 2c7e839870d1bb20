import { expect, test } from "vitest";
import { lineOf, readKustomization } from "../../../src/formats/kustomize/kustomization.ts";
import { parseRemoteBase } from "../../../src/formats/kustomize/remote.ts";

const read = (text: string) => readKustomization(Buffer.from(text), "kustomization.yaml");
const targets = (text: string) => read(text).references.map(({ target }) => target);

test("finds every field that names a file, and nothing inline", () => {
  const found = targets(`
resources: [a]
bases: [b]
components: [c]
crds: [d]
configurations: [e]
openapi: {path: f}
patches: [{path: g}, {patch: "kind: Service"}]
patchesJson6902: [{path: h}]
patchesStrategicMerge: [i, "kind: Service\\nmetadata: {name: web}"]
replacements: [{path: j}, {source: {kind: Service}}]
configMapGenerator: [{files: [k, key=l], envs: [m], env: "n", literals: [no=file]}]
secretGenerator: [{files: [o], envs: [p], env: q}]
generators: [r]
transformers: [s, "{apiVersion: builtin, kind: PatchTransformer, path: t}"]
validators: [u]
`);
  expect(found.join("")).toBe("abcdefghijklmnopqrstu");
});

test("matches keys in any case, through aliases and merges", () => {
  expect(targets("Resources: &r [a]\nbaſes: *r\nPATCHES: [{<<: {Path: b}}]")).toEqual(["a", "a", "b"]);
});

test("gives a reference's line, with a byte-order mark and CRLF too", () => {
  const text = "\ufeff# shop\r\n---\r\nresources:\r\n  - a\r\n\r\n  - b\r\n";
  expect(read(text).references.map((reference) => lineOf(Buffer.from(text), reference))).toEqual([4, 6]);
});

test("lets no field hide in a comment", () => {
  const text = "bases: [a]\n# note\u2028resources: [b]";
  expect(() => read(text)).toThrow("kustomization.yaml:2 holds a Unicode line");
  const wide = Buffer.from(`\ufeff${text}`, "utf16le");
  expect(() => readKustomization(wide, "kustomization.yaml")).toThrow("kustomization.yaml:2: a Unicode line");
});

test("hands Kustomize an inline plugin config as it was understood, if it could read it otherwise", () => {
  const rewritten = read(String.raw`transformers: ["target:\n- a\L- b"]`).bytes().toString();
  expect(rewritten).toContain(String.raw`- "a\u2028- b"`);
});

test("keeps a generator's key when its file is redirected", () => {
  const kustomization = read("configMapGenerator: [{files: [https://host/app.conf, key=https://host/b]}]");
  for (const reference of kustomization.references) reference.redirect("packed");
  expect(kustomization.bytes().toString()).toMatch(/app\.conf=packed\s+- key=packed/);
});

test.each([
  ["github.com/acme/shop/deploy/base?ref=v1", "https://github.com/acme/shop", "deploy/base", "v1"],
  ["github.com:acme/shop?version=v1", "https://github.com/acme/shop", ".", "v1"],
  ["git::https://host/group/sub/shop//base?ref=a/b&timeout=90", "https://host/group/sub/shop", "base", "a/b"],
  ["https://host/group/sub/shop.git/base", "https://host/group/sub/shop.git", "base", undefined],
  ["https://host/org/project/_git/shop/base", "https://host/org/project/_git/shop", "base", undefined],
  ["https://host/acme/acme.github.io/base", "https://host/acme/acme.github.io", "base", undefined],
  ["git@github.com/acme/shop/base", "git@github.com:acme/shop", "base", undefined],
  ["ssh://git@github.com/acme/shop.git//base", "git@github.com:acme/shop.git", "base", undefined],
  ["git@host:acme/shop.git/base?ref=v1", "git@host:acme/shop.git", "base", "v1"],
  ["ssh://git@host:2222/acme/shop/base", "ssh://git@host:2222/acme/shop", "base", undefined],
  ["file:///srv/git/shop//base?ref=v1", "file:///srv/git/shop", "base", "v1"],
  ["file:///srv/git/shop", "file:///srv/git/shop", ".", undefined],
])("reads the remote base %s", (text, url, path, ref) => {
  expect(parseRemoteBase(text)).toMatchObject({ url, path, ref });
});

test.each(["../base", "vendor/shop.git/base", "example.com/acme/shop", "/srv/shop"])(
  "%s is local",
  (text) => {
    expect(parseRemoteBase(text)).toBeUndefined();
  },
);
