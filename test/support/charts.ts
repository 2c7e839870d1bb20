import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, vi } from "vitest";
import type { DeployRequest } from "../../src/api/client.ts";
import type { Deploy } from "../../src/model/deploy.ts";
import { mapAt, stringAt } from "../../src/model/json.ts";
import { Programs } from "../../src/programs/programs.ts";
import { type Files, tempDirectory } from "./files.ts";
import { type PipelineSetup, testPipeline } from "./pipeline.ts";
import { sandbox } from "./sandbox.ts";

export function helm(args: string[], cwd?: string) {
  return execa("helm", args, { cwd, env: { KUBECONFIG: sandbox().kubeconfig } });
}

export function chartYaml(name = "web", version = "1.0.0", more: object = {}) {
  return JSON.stringify({ apiVersion: "v2", name, version, ...more });
}

/** A template of a ConfigMap whose data is the given pipelines, quoted. */
export function showing(data: Record<string, string>, name = "shown") {
  const lines = Object.entries(data).map(([key, pipeline]) => `  ${key}: {{ ${pipeline} | quote }}\n`);
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n${lines.join("")}`;
}

/** A chart that shows its version and values in a ConfigMap named after it, as `helm package` leaves it. */
export async function packageChart(name: string, version: string, files: Files = {}) {
  const shown = showing({ version: ".Chart.Version", values: "toJson .Values" }, "{{ .Chart.Name }}");
  const directory = await tempDirectory({
    "Chart.yaml": chartYaml(name, version),
    "templates/shown.yaml": shown,
    ...files,
  });
  const output = await tempDirectory();
  await helm(["package", directory], output);
  const path = join(output, `${name}-${version}.tgz`);
  return { path, bytes: await readFile(path) };
}

/** Counts the runs of helm from now on. */
export function helmRuns() {
  const spy = vi.spyOn(Programs.prototype, "run");
  onTestFinished(() => spy.mockRestore());
  const before = spy.mock.calls.length;
  return () => spy.mock.calls.slice(before).filter(([program]) => program === "helm").length;
}

export function succeeded(deploy: Deploy) {
  expect(deploy.state, deploy.error?.message).toBe("succeeded");
  return deploy;
}

/** An app with one `helm` install. `options` are as users write them, and may be changed later. */
export async function chartApp(options: Record<string, unknown> = {}, setup?: PipelineSetup) {
  const pipeline = await testPipeline(setup);
  const app = await pipeline.app({ installs: [{ helm: options }] });
  async function render(files?: Files, request: Partial<DeployRequest> = {}) {
    const { id } = succeeded(await app.deploy(files, { kind: "render", ...request }));
    return pipeline.client.objects(id);
  }
  return {
    ...app,
    pipeline,
    options,
    render,
    ship: async (...args: Parameters<typeof app.deploy>) => succeeded(await app.deploy(...args)),
    failure: async (files?: Files) => (await app.deploy(files, { kind: "render" })).error?.message,
    /** The data of each rendered object, by its name. */
    async shown(...args: Parameters<typeof render>) {
      const objects = await render(...args);
      return Object.fromEntries(
        objects.map((body) => [stringAt(body, ["metadata", "name"]), mapAt(body, ["data"])]),
      );
    },
  };
}
