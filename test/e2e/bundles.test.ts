import { join } from "node:path";
import { execa } from "execa";
import { create } from "tar";
import { expect, onTestFinished, test } from "vitest";
import { bundleFiles, crd, type Parts } from "../formats/olm/bundles.ts";
import { kubectl, kubectlGet, sandbox, tempDirectory, towline, uniqueName } from "../support/index.ts";

/** Pushes an image with a layer for each directory, as a bundle's Dockerfile makes it. */
async function pushBundle(parts: Parts) {
  const cwd = await tempDirectory(bundleFiles(parts));
  const layers = ["manifests", "metadata"];
  for (const layer of layers) await create({ cwd, file: join(cwd, `${layer}.tar`) }, [layer]);
  const image = `${sandbox().registry}/${parts.name}:v${parts.version}`;
  await execa(
    "crane",
    ["append", ...layers.map((layer) => `--new_layer=${layer}.tar`), `--new_tag=${image}`],
    { cwd },
  );
  return image;
}

test("inspects, installs and upgrades a bundle image", async () => {
  const name = uniqueName("op");
  onTestFinished(
    async () => void (await kubectl(["delete", "crd", `widgets.${name}.com`, "--ignore-not-found"])),
  );
  const [first, unrelated] = await Promise.all(
    ["1.0.0", "2.0.0"].map((version) => pushBundle({ name, version })),
  );
  const config = JSON.stringify({ registries: { [sandbox().registry]: { insecure: true } } });
  const options = {
    cwd: await tempDirectory({ "towline.yaml": config }),
    env: { KUBECONFIG: sandbox().kubeconfig },
  };

  const inspected = await towline(["bundle", "inspect", `${first}`, "--json"], options);
  expect(JSON.parse(inspected.stdout)).toMatchObject({
    name: `${name}.v1.0.0`,
    bundleImage: first,
    images: expect.arrayContaining([first]),
  });

  const deploy = (image?: string, ...flags: string[]) =>
    towline(["deploy", name, "--from", `oci://${image}`, "-n", name, ...flags], options);
  expect(await deploy(first)).toMatchObject({ exitCode: 0 });
  expect((await kubectlGet("deployment", "manager", "-n", name)).status.readyReplicas).toBe(1);
  expect(await deploy(unrelated)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("does not follow"),
  });
  expect(await deploy(unrelated, "--skip-upgrade-check")).toMatchObject({ exitCode: 0 });
});

test("inspects a directory, for people", async () => {
  const { stdout } = await towline([
    "bundle",
    "inspect",
    await tempDirectory(bundleFiles()),
    "--bundle-version=3.0.0",
  ]);
  expect(stdout).toMatch(/^Name: +example\.v1\.0\.0\nPackage: +example\nVersion: +3\.0\.0\n/);
  expect(stdout).toContain("Provided APIs:\n  example.com/v1  Widget  widgets\n");
});

test("validate lists every problem, and only warns of what cannot be installed", async () => {
  const validate = async (parts: Parts) => {
    const { exitCode, stdout } = await towline([
      "bundle",
      "validate",
      await tempDirectory(bundleFiles(parts)),
      "--json",
    ]);
    return { exitCode, ...JSON.parse(stdout) };
  };
  expect(await validate({ spec: { skips: 1 }, files: { "metadata/annotations.yaml": null } })).toEqual({
    exitCode: 1,
    valid: false,
    problems: [expect.stringContaining("annotations"), expect.stringContaining("spec.skips")],
    warnings: [],
  });
  expect(await validate({ files: { "manifests/widgets.yaml": crd("example.com", {}, "v1beta1") } })).toEqual({
    exitCode: 0,
    valid: true,
    problems: [],
    warnings: [expect.stringContaining("v1beta1")],
  });
});

test("a mistyped directory is not looked up as an image", async () => {
  expect(await towline(["bundle", "inspect", "bundles/missing"])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("bundles/missing is neither a directory that exists nor an image"),
  });
});
