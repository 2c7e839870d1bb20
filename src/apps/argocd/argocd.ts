import { posix } from "node:path";
import { kustomizationNames } from "../../formats/kustomize/kustomization.ts";
import { PermanentError } from "../../model/errors.ts";
import type { JsonMap } from "../../model/json.ts";
import type { Findings, FoundProblem } from "../findings.ts";
import { fitName } from "../nested/names.ts";
import { findNested, type NestingApp, type Resource } from "../nested/nesting.ts";
import type { Provider, Survey } from "../provider.ts";
import { anyFileInSource } from "./application/kustomize.ts";
import { cleanPath } from "./application/locations.ts";
import { DefaultProject } from "./default-project.ts";
import { deployedFiles, isDeployedPath } from "./entry/deployed.ts";
import { readDirectory, undeployed } from "./entry/directory.ts";
import { hiddenSettings, withHiddenApps } from "./hidden.ts";
import { atFieldLines } from "./lines.ts";
import { type Definition, defaultNamespace, isDefaultProject, isDefinition } from "./resource.ts";
import { type Translated, Translator } from "./translator.ts";

/** Each Application at the entry's path is an app, and so is each that those render or a set generates. */
export const argocd: Provider = async (survey) => {
  const { provider, repository } = survey;
  const path = cleanPath(provider.paths[0] ?? ".");
  const files = repository.pathsUnder(path);
  if (files.length === 0)
    throw new PermanentError(`The repository has no directory ${JSON.stringify(path)}.`);
  const has = (name: string): boolean => files.includes(posix.join(path, name));
  const { apps, problems } = await (kustomizationNames.some(has)
    ? findInRender(survey, path, { kustomize: { rules: "argocd", buildArgs: [anyFileInSource] } })
    : has("Chart.yaml")
      ? findInRender(survey, path, {
          helm: { release: fitName(posix.basename(path)).slice(0, 53), templateOnly: true },
        })
      : findInDirectory(survey, path));
  return { apps, problems: await atFieldLines(problems, repository) };
};

async function findInDirectory(survey: Survey, path: string): Promise<Findings> {
  const directory = await readDirectory(survey.repository, path);
  const { problems: unread, held } = await withHiddenApps(survey, directory.problems);
  const resources = directory.resources.filter(({ body, file }) => !(isDefinition(body) && held.has(file)));
  let definitions: Definition[] = [];
  const find = (own: readonly Resource[]) => {
    const translator = new Translator(survey, directory);
    const defaultProject = new DefaultProject();
    return findNested(survey, async (nest) => {
      const rendered = own.some(({ body }) => isDefaultProject(body))
        ? nest.resources
        : defaultProject.addTo(nest);
      const translated = await translateRound(survey, translator, [...own, ...rendered], unread);
      definitions = translated.definitions;
      return translated;
    });
  };
  const first = await find(resources);
  // Defined nowhere else, `default` would allow everything, though someone applies these by hand.
  const { builtDefaults } = directory;
  const isMissed =
    builtDefaults.length > 0 &&
    ![...resources, ...first.nest.resources].some(({ body }) => isDefaultProject(body));
  const { apps, problems } = isMissed ? await find([...resources, ...builtDefaults]) : first;
  const isDeployed = deployedFiles(definitions, survey.repository, directory.kustomizations);
  const strays = directory.strays.filter(({ file }) => !isDeployed(file));
  return { apps, problems: [...unread, ...problems, ...strays] };
}

/** The path is rendered as an app would be, but it is none: Argo CD deploys only what an Application names. */
async function findInRender(survey: Survey, path: string, install: JsonMap): Promise<Findings> {
  const { provider } = survey;
  const name = fitName(`The path of ${provider.name}`);
  const root: NestingApp = {
    name,
    origin: { file: path },
    keys: {
      source: { ...provider.source, path },
      namespace: defaultNamespace,
      installs: [install],
      replaces: { kind: "Application" },
    },
    isRoot: true,
  };
  const translator = new Translator(survey, { root: name });
  const defaultProject = new DefaultProject();
  let definitions: Definition[] = [];
  const { apps, problems, nest } = await findNested(survey, async (nest) => {
    const translated = await translateRound(survey, translator, defaultProject.addTo(nest), []);
    definitions = translated.definitions;
    return { apps: [root, ...translated.apps], problems: translated.problems };
  });
  const count = isDeployedPath(definitions, path) ? 0 : nest.objectsOf(name);
  const message = undeployed(
    count === 1 ? "the other object that it renders" : `the ${count} other objects that it renders`,
  );
  return {
    apps: apps.filter((app) => app.name !== name),
    problems: [
      ...problems.map((problem) =>
        problem.app === name ? { ...problem, app: undefined, within: name } : problem,
      ),
      ...(count ? [{ file: path, message }] : []),
    ],
  };
}

/** The settings that hidden apps have rendered still count. `unread` are the problems of the entry's own files. */
async function translateRound(
  survey: Survey,
  translator: Translator,
  resources: readonly Resource[],
  unread: readonly FoundProblem[],
): Promise<Translated> {
  const first = await translator.translate(resources);
  const hidden = await hiddenSettings(survey, [...unread, ...first.problems], first.definitions);
  return hidden.length > 0 ? translator.translate([...resources, ...hidden]) : first;
}
