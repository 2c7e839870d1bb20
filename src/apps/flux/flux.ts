import { findNested, type Nest } from "../nested/nesting.ts";
import type { Provider } from "../provider.ts";
import { faultsOf, foreignFault, toProblem, toTranslation } from "./findings.ts";
import { addImageRules } from "./images/rules.ts";
import { readBootstrap } from "./installation.ts";
import { addOrder } from "./order.ts";
import { Positions } from "./positions.ts";
import { Fault, nameKey } from "./resources/declared.ts";
import { appName } from "./resources/fleet.ts";
import { findRoot, readRootPath } from "./root.ts";
import { type Round, translateRound } from "./round.ts";

/** Each Kustomization and HelmRelease that the entry's path leads to is an app. */
export const flux: Provider = async (survey) => {
  const { provider, repository } = survey;
  const atPath = await readRootPath(survey);
  const bootstrap = await readBootstrap(repository, atPath.files);
  let root = findRoot(provider, atPath.resources);
  const roundFor = (nest: Nest): Promise<Round> => {
    // The root applies its own patches and variables to itself.
    const name = appName(root.resource);
    const own =
      nest.isCurrent(name) &&
      findRoot(
        provider,
        nest.resources.filter(({ within }) => within.length === 1),
      );
    if (own && !own.resource.isImplicit && appName(own.resource) === name) root = own;
    return translateRound(survey, nest, root, bootstrap);
  };
  const searched = await findNested(survey, async (nest) => toTranslation(await roundFor(nest)));

  // Order and images do not change what an app renders, so they are worked out once.
  const round = await roundFor(searched.nest);
  const rootName = appName(root.resource);
  const isApp = (name: string): boolean =>
    name !== rootName || !root.resource.isImplicit || !!searched.nest.objectsOf(name);
  addOrder(round, isApp);
  const strays = [...(await addImageRules(round, survey)), ...round.fleet.foreign.map(foreignFault)];

  const positions = new Positions(survey, round);
  const lastRound = new Map(searched.apps.map((app) => [app.name, app]));
  const apps = toTranslation(round).apps.flatMap((app) => {
    const [last, draft] = [lastRound.get(app.name), round.drafts.get(app.name)];
    if (!last || !draft || !isApp(app.name)) return [];
    return [
      { ...app, origin: { ...app.origin, file: positions.fileOf(draft.resource) }, unread: last.unread },
    ];
  });
  const faults = [
    ...faultsOf(round).map(({ name, fault, bars, limits }) => ({
      fault,
      subject: { app: name, bars, limits },
    })),
    // No app came out of these, so they set none aside.
    ...strays.map((fault) => ({ fault, subject: { within: nameKey(fault.resource) } })),
  ];
  const places = await positions.of(faults.map(({ fault }) => fault));
  const problems = [
    ...faults.map(({ fault, subject }) => ({
      ...toProblem(fault, fault.resource),
      ...places.get(fault),
      ...subject,
    })),
    ...searched.problems.filter(({ app = "" }) => !(round.drafts.get(app)?.outcome instanceof Fault)),
  ];
  return { apps, problems };
};
