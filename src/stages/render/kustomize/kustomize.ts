import { devNull } from "node:os";
import { join, posix } from "node:path";
import { kustomizationNames } from "../../../formats/kustomize/kustomization.ts";
import type { SourceDocument } from "../../../formats/manifests/manifest.ts";
import { holdsSopsCiphertext, sopsRefusal } from "../../../formats/manifests/sops.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { FileSet } from "../../../model/file-set.ts";
import type { Programs } from "../../../programs/programs.ts";
import { withoutRemoteSchemas } from "../helm/schemas.ts";
import { sourcePath } from "../paths.ts";
import { goRuntime, maxMemoryMiB, maxOutputMiB, programLimits } from "../program-limits.ts";
import { programVersion } from "../program-version.ts";
import type { Renderer, RenderRequest } from "../renderer.ts";
import { withWorkspace } from "../workspace.ts";
import { secretsInFiles } from "../written-secrets.ts";
import { kustomizeArguments } from "./args.ts";
import { inflation } from "./charts.ts";
import { explainFailure } from "./errors.ts";
import { OriginIndex } from "./origins.ts";

const timeoutSeconds = 120;

const builders = [
  { program: "kustomize", command: "build", versionArgs: ["version"] },
  { program: "kubectl", command: "kustomize", versionArgs: ["version", "--client"] },
] as const;
type Builder = (typeof builders)[number];

/** Without a home, kubectl would take default flags from a `.kube` among the packed files. */
const env = { ...goRuntime, KUBERC: "off", KUBECONFIG: devNull, GIT_ALLOW_PROTOCOL: "none" };

export const kustomize: Renderer<"kustomize"> = async (request) => {
  const { install, recipe, parsed, services, context } = request;
  const charts = recipe.charts ? await inflation(request) : undefined;
  const flags = [...kustomizeArguments(recipe.buildArgs), ...(charts?.flags ?? [])];
  const builder = await findBuilder(services.programs);
  return {
    key: charts?.key ?? [
      builder.program,
      await programVersion(services, builder.program, builder.versionArgs),
    ],
    laneOnly: recipe.charts,
    async *documents(files): AsyncGenerator<SourceDocument> {
      // Checked on the way in: a generator or a patch leaves no sign of SOPS that the output would show.
      for (const [file, content] of files) if (holdsSopsCiphertext(content)) throw sopsRefusal(file);
      const directories = recipe.paths.map((path) => buildDirectory(files, sourcePath(install.path, path)));
      const outputs = await withWorkspace(
        charts ? withoutRemoteSchemas(files, context.warn) : files,
        async (root) => {
          const built: { directory: string; output: Buffer }[] = [];
          for (const directory of directories) {
            built.push({
              directory,
              output: await build({ builder, flags, files, root, directory }, request),
            });
          }
          return built;
        },
      );
      const origins = new OriginIndex(files);
      for (const { directory, output } of outputs) {
        for (const value of parsed.values(output, `the Kustomize output of ${directory}`)) {
          yield { value, origin: origins.find(value, directory) };
        }
      }
    },
  };
};

async function findBuilder(programs: Programs): Promise<Builder> {
  for (const builder of builders) if (await programs.find(builder.program)) return builder;
  throw new PermanentError(
    'Neither kustomize nor kubectl is installed. Put one on PATH, or run "towline tools install".',
  );
}

function buildDirectory(files: FileSet, directory: string): string {
  if (kustomizationNames.some((name) => files.has(posix.join(directory, name)))) return directory;
  throw new PermanentError(
    `"${directory}" is not a directory with a kustomization.yaml. Check the install's paths.`,
  );
}

interface Build {
  builder: Builder;
  flags: readonly string[];
  files: FileSet;
  root: string;
  directory: string;
}

async function build(
  { builder, flags, files, root, directory }: Build,
  { services, context }: RenderRequest<"kustomize">,
): Promise<Buffer> {
  // An absolute path cannot be taken for a flag or for a repository's address.
  const args = [builder.command, ...flags, join(root, directory)];
  const { ending, stdout, stderr } = await services.programs.run(builder.program, args, {
    cwd: root,
    env,
    timeoutMs: timeoutSeconds * 1000,
    ...programLimits,
    signal: context.signal,
  });
  switch (ending) {
    case "success":
      return stdout;
    case "timeout":
      throw new PermanentError(
        `${directory}: Kustomize was stopped after ${timeoutSeconds} s. Split the install.`,
      );
    case "overflow":
      throw new PermanentError(
        `${directory}: Kustomize printed more than ${maxOutputMiB} MiB. Split the install.`,
      );
    case "memory":
      throw new PermanentError(
        `${directory}: Kustomize went past its limit of ${maxMemoryMiB} MiB of memory. Split the install.`,
      );
    case "failure":
      for (const value of secretsInFiles(files)) context.secrets.add(value);
      throw new PermanentError(explainFailure({ stderr, root, directory, files }, context.secrets));
  }
}
