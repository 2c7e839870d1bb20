import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { kinds } from "../../../../src/model/kinds.ts";
import { discoveryRig } from "../../../apps/rig.ts";
import { gitRepository, sandbox, tempDirectory, uniqueName } from "../../../support/index.ts";
import { configMap, fetcher } from "../fetcher.ts";
import { webHost } from "../hosts.ts";
import { fetchApp, gpgSigner, lacks, sshSigner } from "./signers.ts";

const files = { "a.yaml": configMap("a") };

describe.skipIf(lacks("ssh-keygen"))("with SSH keys (needs ssh-keygen)", () => {
  async function setUp() {
    const [fetch, repository, host, signer] = await Promise.all([
      fetcher(),
      gitRepository(files),
      webHost(),
      sshSigner(),
    ]);
    const git = host.origin + repository.directory;
    const verified = (source: object = {}, verify: object = {}, options = {}) =>
      fetchApp(
        fetch,
        { source: { git, verify: { allowedSigners: signer.line, ...verify }, ...source } },
        options,
      );
    return { fetch, repository, host, signer, git, verified };
  }

  test("only a commit that a listed key has signed is fetched, whatever is cached or pinned", async () => {
    const { fetch, repository, signer, git, verified } = await setUp();
    const unsigned = (await fetchApp(fetch, { source: { git } })).revision;
    const notSigned = `fails verification: the commit ${unsigned.slice(0, 12)} is not signed.`;
    await expect(verified()).rejects.toThrow(notSigned);

    const signed = await signer.commit(repository);
    const file = join(await tempDirectory(), "signers");
    await writeFile(file, `\uFEFF# The team\r\n${signer.line.trim()}\r\n`);
    const fromFile = () => verified({}, { allowedSigners: { file } });
    const first = await fromFile();
    expect([first.revision, first.files]).toEqual([signed, files]);
    expect(first.seen.logs.join()).toMatch(/Verified .* is signed by the SSH key SHA256:/);
    expect((await fromFile()).cached).toBe(true);
    await writeFile(file, (await sshSigner()).key.public);
    await expect(fromFile()).rejects.toThrow(
      /signed by the SSH key SHA256:\S+, which is not among allowedSigners/,
    );

    for (const deploy of [{ revisions: { shop: unsigned } }, { options: { offline: true, ref: unsigned } }])
      await expect(verified({}, {}, { deploy })).rejects.toThrow(notSigned);
    const part = { git, ref: unsigned, verify: { allowedSigners: signer.line } };
    const compose = { parts: { part }, copy: [{ from: "@part/**", to: "@artifact/" }] };
    await expect(fetchApp(fetch, { source: { compose } })).rejects.toThrow(notSigned);
    const config = { mirrors: { "https://git.example.test/shop": repository.url } };
    await expect(
      verified({ git: "https://git.example.test/shop", ref: unsigned }, {}, { config }),
    ).rejects.toThrow(notSigned);
    const listing = {
      deploy: { kind: kinds.browse },
      spec: { installs: [{ name: "all", recipe: { kind: "manifests", paths: [] } }] },
    };
    await expect(verified({ ref: unsigned }, {}, listing)).rejects.toThrow(notSigned);

    const forged = join(await tempDirectory(), "commit");
    await writeFile(forged, `${await repository.git("cat-file", "commit", signed)}, and changed\n`);
    await repository.git(
      "branch",
      "forged",
      await repository.git("hash-object", "-w", "-t", "commit", forged),
    );
    await expect(verified({ ref: "forged" })).rejects.toThrow(
      /fails verification: the commit \w+ (is signed|has a signature)/,
    );
  });

  test("a signed tag vouches for its commit, but not under another name or for a branch", async () => {
    const { repository, signer, verified } = await setUp();
    await signer.tag(repository, "v1.0.0");
    const commit = await repository.git("rev-parse", "HEAD");
    for (const source of [{ ref: "v1.0.0" }, { range: "1.x", git: repository.url }])
      expect((await verified(source)).revision).toBe(commit);
    const promoted = { deploy: { revisions: { shop: commit } } };
    expect((await verified({}, { signed: "tag" }, promoted)).revision).toBe(commit);
    await expect(verified({ ref: "main" }, { signed: "tag" })).rejects.toThrow("main has no annotated tag");
    for (const signed of ["commit", "both"])
      await expect(verified({ ref: "v1.0.0" }, { signed })).rejects.toThrow("is not signed");

    await repository.git("update-ref", "refs/tags/v1.9.0", "refs/tags/v1.0.0");
    await expect(verified({ range: "1.x" })).rejects.toThrow("the tag v1.9.0 was made under another name");

    await signer.commit(repository);
    await repository.git("tag", "--annotate", "--message=Plain", "v2.0.0");
    await expect(verified({ ref: "v2.0.0" }, { signed: "both" })).rejects.toThrow(
      "the tag v2.0.0 is not signed",
    );
    await signer.tag(repository, "v2.0.1");
    expect((await verified({ ref: "v2.0.1" }, { signed: "both" })).files).toEqual(files);
  });

  test("a base must be pinned, and a download is told of", async () => {
    const { repository, host, signer, verified } = await setUp();
    const base = await gitRepository({ ...files, "kustomization.yaml": "resources: [a.yaml]" });
    host.files["/b.yaml"] = configMap("b");
    const listing = async (ref: string) => {
      const resources = [`${host.origin}${base.directory}/.git?ref=${ref}`, `${host.origin}/b.yaml`];
      await repository.commit({ "kustomization.yaml": JSON.stringify({ resources }) });
      await signer.commit(repository);
      return verified();
    };
    await expect(listing("main")).rejects.toThrow("can change without a signature");
    expect((await listing(await base.git("rev-parse", "HEAD"))).seen.warnings).toEqual([
      expect.stringContaining("/b.yaml is downloaded, so no signature covers it"),
    ]);
  });

  test("discovery finds nothing in a commit that is not signed", async () => {
    const [repository, signer] = await Promise.all([
      gitRepository({ "web/a.yaml": configMap("a") }),
      sshSigner(),
    ]);
    const verify = { allowedSigners: { file: signer.key.file.concat(".pub") } };
    const entry = { directories: { git: repository.url, paths: ["*"], verify }, cluster: "sandbox" };
    const rig = await discoveryRig({ fleet: entry }, { stages: ["fetch"] });
    await signer.commit(repository);
    expect((await rig.find()).standings).toEqual({ web: "current" });
    await repository.commit({ "shop/a.yaml": configMap("a") });
    const { standings, messages } = await rig.find();
    expect([standings, messages]).toEqual([{ web: "current" }, [expect.stringContaining("is not signed")]]);
  });

  test("keys come from a Secret as Flux has it", async () => {
    const { repository, signer, verified } = await setUp();
    const secret = { name: uniqueName("keys"), namespace: "default" };
    const fromSecret = () =>
      verified({ verify: { secret } }, {}, { deploy: { options: {}, kind: kinds.render } });
    await expect(fromSecret()).rejects.toThrow(`default/${secret.name}, which does not exist`);
    const from = `--from-file=dev.sshpub=${signer.key.file}.pub`;
    await execa("kubectl", [
      "--kubeconfig",
      sandbox().kubeconfig,
      "-n",
      "default",
      "create",
      "secret",
      "generic",
      secret.name,
      from,
    ]);
    await expect(fromSecret()).rejects.toThrow("is not signed");
    await signer.commit(repository);
    expect((await fromSecret()).files).toEqual(files);
  });

  test("an entry's keys hold for the apps that it found earlier, and no app names another file", async () => {
    const { fetch, signer, git, verified } = await setUp();
    const config = { discover: { fleet: { files: { git, verify: { allowedSigners: signer.line } } } } };
    const found = { config, spec: { provider: "fleet" } };
    await expect(fetchApp(fetch, { source: { git: `${git}/.git` } }, found)).rejects.toThrow("is not signed");

    const file = join(await tempDirectory({ signers: signer.line }), "signers");
    await expect(verified({}, { allowedSigners: { file } }, { spec: { app: "other" } })).rejects.toThrow(
      "this worker's config does not name it for other",
    );
  });
});

test.skipIf(lacks("gpg"))(
  "a GPG key counts as it was exported, until it is revoked (needs gpg)",
  async () => {
    const [fetch, repository, signer, other] = await Promise.all([
      fetcher(),
      gitRepository(files),
      gpgSigner(),
      gpgSigner(),
    ]);
    const file = join(await tempDirectory(), "keys");
    const verified = async (keys: Buffer | string, signed = "commit") => {
      await writeFile(file, keys);
      return fetchApp(fetch, {
        source: { git: repository.url, ref: "v1", verify: { gpgKeys: { file }, signed } },
      });
    };
    const commit = await signer.commit(repository);
    await signer.tag(repository, "v1");
    const armoured = `${await other.exported("--armor")}${await signer.exported("--armor")}`;
    expect(
      (await verified(Buffer.from(`\uFEFF${armoured.replaceAll("\n", "\r\n")}`, "utf16le"), "both")).revision,
    ).toBe(commit);
    expect((await verified(await signer.exported())).revision).toBe(commit);
    await expect(verified(await other.exported())).rejects.toThrow(
      /GPG key \w{16}, which is not among gpgKeys/,
    );
    await signer.revoke();
    await expect(verified(await signer.exported())).rejects.toThrow("which is revoked");
  },
);
