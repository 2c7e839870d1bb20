import { readFile } from "node:fs/promises";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { repositoryKey } from "../../../src/formats/repository-key.ts";
import { newDeployId } from "../../../src/pipeline/lanes/record.ts";
import { Runs } from "../../../src/triggers/pull-requests/diffs/runs.ts";
import { isFollowing } from "../../../src/triggers/pull-requests/repositories.ts";
import { testForge } from "../../forges/rig.ts";
import { eventually } from "../../support/eventually.ts";
import { tempDirectory, writeFiles } from "../../support/files.ts";
import { useGitea } from "../../support/gitea.ts";
import { kubectl, kubectlApply } from "../../support/kubectl.ts";
import { receiver } from "../../support/receiver.ts";
import { ageKey } from "../../support/sops.ts";
import { configMap, project } from "./rig.ts";

useGitea();

/** Stands wherever the author cannot read. It is long enough to have each alignment in base64. */
const hidden = "hush".repeat(12);
const spellings = ["hushhush", "HUSHHUSH", btoa(hidden).slice(0, 16)];

const chart = (app: string, template: string) => ({
  [`${app}/Chart.yaml`]: `{apiVersion: v2, name: ${app}, version: 1.0.0}`,
  [`${app}/templates/copy.yaml`]: template,
});
const copying = (value: string, name = "copy") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  copy: ${value}\n`;
const generated = `---\n{apiVersion: v1, kind: Secret, metadata: {name: made-up}, stringData: {key: "{{ randAlphaNum 20 }}"}}\n`;
const kustomization = (keys: object) => JSON.stringify({ resources: ["own.yaml"], ...keys });

/** Refuses the ConfigMap `refused` in one namespace, with words that the author must not get. */
function refusingPolicy(name: string) {
  const head = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name } };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": name } },
    resourceRules: [
      { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] },
    ],
  };
  const validations = [{ expression: "object.metadata.name != 'refused'", message: hidden }];
  return [
    { ...head, kind: "ValidatingAdmissionPolicy", spec: { matchConstraints, validations } },
    {
      ...head,
      kind: "ValidatingAdmissionPolicyBinding",
      spec: { policyName: name, validationActions: ["Deny"] },
    },
  ];
}

test("shows the author of a request nothing that they could not read before", async () => {
  const key = ageKey();
  const secret = (name: string, namespace?: string) => ({
    ...{ apiVersion: "v1", kind: "Secret", metadata: { name, namespace } },
    stringData: { PASSWORD: hidden, values: `password: ${hidden}` },
  });
  const plain = copying("nothing");
  const ofKustomize = (app: string) => ({
    [`${app}/kustomization.yaml`]: kustomization({}),
    [`${app}/own.yaml`]: plain,
  });
  const repository = await project({
    ...chart("lookup", plain + generated),
    ...chart("values", plain),
    ...chart("error", plain),
    ...chart("needy", plain),
    ...chart("sops", plain),
    "sops/secret.yaml": key.encrypt("secret.yaml", `password: ${hidden}\n`),
    "substitute/copy.yaml": plain,
    "owner/copy.yaml": plain,
    "namesake/copy.yaml": plain,
    "guess/copy.yaml": plain,
    "policy/copy.yaml": plain,
    "signed/copy.yaml": plain,
    ...Object.assign({}, ...["base", "listed", "file", "module", "kept"].map(ofKustomize)),
  });
  const { site, url, prefix, bot, writer } = repository;
  const other = async (text: string) => {
    const made = await site.repository(bot.name, { private: true });
    const head = await made.commit({
      "kustomization.yaml": kustomization({}),
      "own.yaml": configMap("theirs", { text }),
    });
    return { ...made, head };
  };
  const [vault, common] = await Promise.all([other(hidden), other("for-all-to-read")]);
  const intranet = await receiver();

  const within = (app: string) => `${prefix}-${app}`;
  const readers = ["lookup", "values", "error", "substitute", "owner", "namesake", "policy"];
  const theirs = JSON.parse(configMap("theirs", { text: hidden }, { namespace: within("namesake") }));
  await kubectlApply(
    ...readers.map((app) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name: within(app) } })),
    ...readers.map((app) => secret("keys", within(app))),
    { ...theirs, immutable: true },
    ...refusingPolicy(within("policy")),
  );
  onTestFinished(async () => {
    await kubectl([
      "delete",
      "validatingadmissionpolicies,validatingadmissionpolicybindings",
      within("policy"),
    ]);
  });

  // Only git can add a submodule, and sign.
  const clone = await tempDirectory();
  const signer = `${await tempDirectory()}/key`;
  await execa("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", signer]);
  const settings = [
    "user.name=a",
    "user.email=a@example.test",
    "gpg.format=ssh",
    `user.signingKey=${signer}`,
  ];
  const git = (...args: string[]) =>
    execa("git", [...settings.flatMap((one) => ["-c", one]), ...args], { cwd: clone });
  await git("clone", url.replace("//", `//${writer.name}:${writer.token}@`), ".");
  const commit = async (files: Record<string, string>, submodule: string, ...options: string[]) => {
    await writeFiles(clone, files);
    await git("add", "--", ...Object.keys(files));
    await git("config", "--file=.gitmodules", `submodule.${submodule}.path`, submodule);
    await git("config", "--file=.gitmodules", `submodule.${submodule}.url`, vault.url);
    await git("update-index", "--add", ".gitmodules", "--cacheinfo", `160000,${vault.head},${submodule}`);
    await git("commit", "--message=Change", ...options);
  };
  const usesVault = kustomization({ resources: ["own.yaml", "vault"] });
  await commit(
    {
      "kept/kustomization.yaml": usesVault,
      "idle/kustomization.yaml": kustomization({ resources: ["../kept"] }),
      "renamed/kustomization.yaml": kustomization({ resources: ["../kept"] }),
    },
    "kept/vault",
    "--gpg-sign",
  );
  await git("push", "origin", "main");
  const lookup = '(lookup "v1" "Secret" .Release.Namespace "keys")';
  const guesses = { begins: `${bot.token.slice(0, 30)}…`, wrong: `${"0".repeat(30)}…` };
  await commit(
    {
      ...chart(
        "lookup",
        copying(`'{{ ${lookup} | toJson | upper }} {{ .Capabilities.APIVersions.Has "v1" }}'`) + generated,
      ),
      ...chart("values", copying("{{ .Values.password | b64enc }}", "{{ .Values.password | trunc 20 }}")),
      ...chart("error", "{{ fail (upper .Values.password) }}"),
      ...chart("sops", copying("{{ .Values.password | upper }}")),
      // biome-ignore lint/suspicious/noTemplateCurlyInString: a variable to substitute
      "substitute/copy.yaml": copying("${PASSWORD^^}"),
      "owner/copy.yaml": copying('"$(owner.data.PASSWORD)$"'),
      "namesake/theirs.yaml": configMap("theirs", { text: "a guess" }),
      "policy/refused.yaml": configMap("refused"),
      "needy/Chart.yaml": `{apiVersion: v2, name: needy, version: 1.0.0, dependencies: [{name: a, version: 1.0.0, repository: "${intranet.url}"}]}`,
      "guess/copy.yaml": configMap("copy", guesses),
      "signed/copy.yaml": copying("unsigned"),
      "base/kustomization.yaml": kustomization({ resources: ["own.yaml", vault.url] }),
      "listed/kustomization.yaml": kustomization({ resources: ["own.yaml", common.url] }),
      "file/kustomization.yaml": kustomization({ resources: ["own.yaml", `${intranet.url}/objects.yaml`] }),
      "module/kustomization.yaml": usesVault,
      "renamed/kustomization.yaml": kustomization({ resources: ["../kept"], namePrefix: "shown-" }),
    },
    "module/vault",
  );
  await git("push", "origin", "HEAD:refs/heads/topic");

  const fromSecret = {
    installs: [{ helm: { chart: ".", valuesFrom: [{ secret: "keys", key: "values" }] } }],
  };
  const allowedSigners = `a@example.test ${await readFile(`${signer}.pub`, "utf8")}`;
  const server = await repository.serve(
    {
      ...{ lookup: {}, values: fromSecret, error: fromSecret, namesake: {}, guess: {}, policy: {} },
      ...{ base: {}, file: {}, module: {}, idle: {}, needy: {}, renamed: {} },
      sops: { decrypt: "all", installs: [{ helm: { chart: ".", valuesFiles: ["secret.yaml"] } }] },
      substitute: { installs: [{ manifests: { paths: ["."] }, substitute: { from: [{ secret: "keys" }] } }] },
      owner: {
        installs: [{ template: { paths: ["."], owner: { apiVersion: "v1", kind: "Secret", name: "keys" } } }],
      },
      listed: { pullRequests: { diff: { sources: [common.url] } } },
      signed: { source: { git: url, path: "signed", verify: { allowedSigners } } },
    },
    { encryptionKey: "k".repeat(44), sopsKeys: { all: { age: key.identity } } },
  );
  const number = await repository.open(writer, "topic");
  await repository.deliverTo(server);
  await writer.api(`PATCH ${repository.path}/pulls/${number}`, { title: "Wakes the server" });
  const { body } = await repository.comment(number, "What merging");
  const sectionOf = (app: string) => body.split("#### ").find((section) => section.startsWith(`\`${app}\``));

  for (const spelling of spellings) expect(body).not.toContain(spelling);
  expect(sectionOf("lookup"), "lookup").toMatch(/\+ {2}copy: .\{\} true/);
  expect(sectionOf("lookup"), "a generated password").not.toContain("made-up");
  expect(sectionOf("values"), "valuesFrom, in a name and encoded").toContain(`/withheld\``);
  expect(sectionOf("values")).toContain(btoa("withheld"));
  expect(sectionOf("error"), "valuesFrom, in an error").toMatch(
    /the render fails[\s\S]*copy\.yaml:1.*WITHHELD/,
  );
  expect(sectionOf("sops"), "a decrypted value").toMatch(/copy: WITHHELD[0-9A-F]{8}/);
  expect(sectionOf("substitute"), "a variable").toContain("copy: WITHHELD");
  expect(sectionOf("owner"), "an owner").toContain("copy: withheld");
  expect(sectionOf("namesake"), "another's live object").toMatch(
    /^.*: 1 created\n\nCreate `ConfigMap \S+\/theirs`/,
  );
  for (const guess of Object.values(guesses))
    expect(sectionOf("guess"), "a guess at a credential").toContain(guess);
  expect(sectionOf("policy"), "admission's words").toMatch(/refused\.yaml:1\): the cluster refuses it/);
  expect(sectionOf("base"), "a remote base").toMatch(/The remote base .* is outside this repository/);
  expect(sectionOf("module"), "a submodule").toMatch(/The submodule .* is outside this repository/);
  expect(sectionOf("renamed"), "a submodule that the base has").toMatch(
    /not compared[\s\S]*is outside this repository/,
  );
  expect(sectionOf("idle"), "an app that has one, and does not change").toBeUndefined();
  expect(sectionOf("file"), "a file").toMatch(/The file .* is outside this repository/);
  expect(sectionOf("needy"), "a dependency").toMatch(/The chart .* is outside this repository/);
  expect(intranet.requests).toEqual([]);
  expect(sectionOf("listed")).toContain("for-all-to-read");

  // Only discovery makes a definition with a Secret's values in it, as from Flux's substitution.
  const [base = "", head = ""] = (await git("rev-parse", "HEAD~", "HEAD")).stdout.split("\n");
  const [spec] = server.config.apps.get("guess")?.filter(isFollowing) ?? [];
  const merge = { repository: repositoryKey(url) ?? "", base, head };
  const [runs, id] = [new Runs(server.pipeline), newDeployId()];
  const source = { kind: "git", url, ref: base, path: "guess" } as const;
  await runs.submit(
    id,
    { ...spec, source, secrets: [hidden], pullRequests: { ...spec.pullRequests, merge } },
    "test",
  );
  await server.until(id);
  expect(await runs.outcomeOf({ id, key: "", since: 0 }, 0)).toMatchObject({
    outcome: "uncompared",
    message: expect.stringContaining("holds values from Secrets"),
  });

  await server.server.close();

  // A forced push is on Gitea's record too, so a head that is swapped for the time of a label is noticed.
  await git("commit", "--amend", "--message=Again");
  await git("push", "--force", "origin", "HEAD:refs/heads/topic");
  const forced = { commit: (await git("rev-parse", "HEAD")).stdout, isFirst: false };
  const forge = testForge(url, { password: bot.token, forge: "gitea" });
  await eventually(async () => expect(await forge.lastPush(number)).toMatchObject(forced));

  // The diff of an unsigned commit does not make it fit to be deployed.
  expect(sectionOf("signed")).toMatch(/signatures are not checked[\s\S]*copy: unsigned/);
  expect((await server.run({ app: "signed", ref: "topic" })).error?.message).toMatch(
    /not signed|no signature/,
  );
}, 240_000);
