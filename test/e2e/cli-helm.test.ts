import { expect, test } from "vitest";
import { chartYaml, packageChart, showing } from "../support/charts.ts";
import { tempDirectory, towline } from "../support/index.ts";

test("--from detects a chart, and takes --values, --set and --kube-version", async () => {
  const cwd = await tempDirectory({
    "web/Chart.yaml": chartYaml(),
    "web/templates/a.yaml": showing({ all: "toJson .Values", kube: ".Capabilities.KubeVersion.Version" }),
    "mine.yaml": "{a: file, b: file}",
  });
  const flags = "--values mine.yaml --set b=set --set c=1 --offline --kube-version 1.31.2 --json".split(" ");
  const { stdout, stderr } = await towline(["render", "web", "--from", "web", ...flags], { cwd });
  expect(JSON.parse(stdout).items, stderr).toMatchObject([
    { data: { all: '{"a":"file","b":"set","c":1}', kube: "v1.31.2" } },
  ]);
});

test("--from takes a packaged chart, and a values file's integers stay numbers past 64 bits", async () => {
  const { path } = await packageChart("web", "1.0.0");
  const cwd = await tempDirectory({ "mine.yaml": "huge: 12345678901234567890" });
  const flags = "--values mine.yaml --offline --json".split(" ");
  const { stdout, stderr } = await towline(["render", "web", "--from", path, ...flags], { cwd });
  expect(JSON.parse(stdout).items, stderr).toMatchObject([
    { data: { values: '{"huge":12345678901234567000}' } },
  ]);
});

test.each([
  ["--from . --set a", "--set: Assignment 1 is not KEY=VALUE"],
  ["--from . --values gone.yaml", "gone.yaml"],
  ["--set a=1", "--set goes with --from"],
  ["--from . --kube-version 1.31.2", "--kube-version goes with --offline"],
])("refuses %s", async (flags, message) => {
  const result = await towline(["render", "web", ...flags.split(" ")]);
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) });
});
