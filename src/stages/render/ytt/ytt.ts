import { join, posix } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { SourceDocument } from "../../../formats/manifests/manifest.ts";
import { holdsSopsCiphertext, sopsRefusal } from "../../../formats/manifests/sops.ts";
import { writeYaml, yamlDocuments } from "../../../formats/yaml/yaml.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { FileSet } from "../../../model/file-set.ts";
import type { JsonMap } from "../../../model/json.ts";
import { getFiles } from "../../../store/packs.ts";
import { sourcePath } from "../paths.ts";
import { goRuntime, maxMemoryMiB, maxOutputMiB, programLimits } from "../program-limits.ts";
import { programVersion } from "../program-version.ts";
import type { Renderer, RenderRequest } from "../renderer.ts";
import { addedMetadataOf, withMetadata } from "../template/metadata.ts";
import { scopeOf } from "../template/scope.ts";
import { withWorkspace } from "../workspace.ts";
import { dataValues } from "./values.ts";

const maxErrorLines = 40;

export const ytt: Renderer<"ytt"> = async (request) => {
  const { install, recipe, services, context } = request;
  const version = await programVersion(services, "ytt", ["version"]);
  const values = dataValues(scopeOf(request).all, await getFiles(services.blobs, install.files));
  const metadata = addedMetadataOf(request);
  const paths = recipe.paths.map((path) => sourcePath(install.path, path));

  async function* documents(files: FileSet): AsyncGenerator<SourceDocument> {
    checkInputs(files, paths);
    // Overlays mix the files, so an object's origin is all of them.
    const file = paths.join(", ");
    const output = await run(request, files, paths, values);
    for (const { value } of yamlDocuments(output, `the ytt output of ${file}`)) {
      yield { value, origin: { file } };
      await nextTurn(undefined, { signal: context.signal });
    }
  }
  return { key: [version, values, metadata], documents: (files) => withMetadata(documents(files), metadata) };
};

function checkInputs(files: FileSet, paths: readonly string[]): void {
  for (const [file, content] of files) {
    if (holdsSopsCiphertext(content)) throw sopsRefusal(file);
    if (!/\.ya?ml$/i.test(file)) continue;
    if (!/\.ya?ml$/.test(file)) {
      throw new PermanentError(`ytt would leave out ${file}. Write its extension in lower case.`);
    }
    if (content.includes("\r") && !content.includes("\n")) {
      throw new PermanentError(
        `${file} ends its lines with CR alone, which ytt cannot read. Save it with LF.`,
      );
    }
  }
  for (const path of paths) {
    if (path.includes("="))
      throw new PermanentError(`ytt cannot take "${path}", which holds "=". Rename it.`);
    const within = (file: string): boolean => path === "." || file === path || file.startsWith(`${path}/`);
    if (![...files.keys()].some(within))
      throw new PermanentError(`"${path}" has no files. Check the install's paths.`);
  }
}

async function run(
  { install, recipe, services, context }: RenderRequest<"ytt">,
  files: FileSet,
  paths: readonly string[],
  values: JsonMap,
): Promise<Buffer> {
  // Arguments can be read by every user of the machine. The values lie beside the source, where they are no template.
  const workspace = new Map([...files].map(([file, content]) => [posix.join("source", file), content]));
  workspace.set("towline-values.yaml", Buffer.from(writeYaml(values)));
  const args = [
    "--data-values-file=../towline-values.yaml",
    ...paths.flatMap((path) => ["--file", `./${path}`]),
  ];
  const { ending, stdout, stderr } = await withWorkspace(workspace, (root) =>
    services.programs.run("ytt", args, {
      cwd: join(root, "source"),
      timeoutMs: recipe.timeoutMs,
      env: goRuntime,
      ...programLimits,
      signal: context.signal,
    }),
  );
  const subject = `ytt, on ${paths.join(", ")} of install ${install.name},`;
  switch (ending) {
    case "success":
      return stdout;
    case "timeout":
      throw new PermanentError(
        `${subject} was stopped after ${recipe.timeoutMs / 1000} s. Look for an endless loop, or raise its timeout.`,
      );
    case "overflow":
      throw new PermanentError(`${subject} printed more than ${maxOutputMiB} MiB. Split the install.`);
    case "memory":
      throw new PermanentError(
        `${subject} went past its limit of ${maxMemoryMiB} MiB of memory. Look for a runaway loop or recursion, or split the install.`,
      );
    case "failure":
      throw new PermanentError(`${subject} failed: ${reasonIn(stderr)}`);
  }
}

/** Whole lines only: half of a secret value would escape masking. */
function reasonIn(stderr: string): string {
  if (/^fatal error: stack overflow/m.test(stderr)) return "a function calls itself without end.";
  const lines = stderr.replace(/^ytt: Error:\s*/m, "").split("\n", maxErrorLines);
  return lines.join("\n") || "it was killed, perhaps for using too much memory.";
}
