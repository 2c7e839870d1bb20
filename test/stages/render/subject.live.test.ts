import { join } from "node:path";
import { expect, it } from "vitest";
import { gitRepository, tempDirectory, writeFiles } from "../../support/index.ts";
import { configMap, templatedApp } from "./template/templates.ts";

const secret = (value: string) =>
  `{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {pw: ${btoa(value)}}}`;

it("masks a commit's subject with the values that are read, were read, or stand in the app's Secrets", async () => {
  const values = await tempDirectory({ pw: "tulip\tone" });
  const repository = await gitRepository({ "a.yaml": configMap("a: $(values.pw)$") });
  const app = await templatedApp(
    { template: { valuesFrom: [{ file: join(values, "pw"), targetPath: "pw" }] } },
    {},
    { source: { git: repository.url } },
  );
  const subjectAfter = async (message: string, files = {}) => {
    await repository.commit(files, message);
    const { subject, state } = await app.run();
    return [state, subject];
  };
  expect(await subjectAfter("Use tulip\tone")).toEqual(["succeeded", "Use ***"]);
  await writeFiles(values, { pw: "tulip two" });
  expect(await subjectAfter("Change tulip\tone to tulip two")).toEqual(["succeeded", "Change *** to ***"]);

  const padding = "x".repeat(194);
  const written = { "db.yaml": secret("tulip three") };
  expect(await subjectAfter(`${padding} tulip three`, written)).toEqual(["succeeded", `${padding} ***`]);
  const broken = { "db.yaml": secret("tulip four"), "a.yaml": "a: [" };
  expect(await subjectAfter("Set tulip four", broken)).toEqual(["failed", "Set ***"]);

  expect(app.logLines.join()).toContain("Change *** to ***");
  expect(app.logLines.join()).not.toContain("tulip");
});
