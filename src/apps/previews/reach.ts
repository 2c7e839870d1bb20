import { withoutUserInfo } from "../../formats/git-url.ts";
import { isHelm, isRegistryChart, isRemoteChart } from "../../model/spec/helm.ts";
import { mapSourcesOf, plainSources } from "../../model/spec/plain-sources.ts";
import { sourceFacts } from "../../model/spec/source.ts";
import type { AccessFields, SecretRef } from "../../model/spec/source-access.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Verification } from "../../model/spec/verify.ts";

// The author of a request writes its files and not its definition. So a preview reaches only what the definition names.

/** As patterns of a limit's `sources`. */
export function namedSources(spec: AppSpec): string[] {
  const charts = spec.installs.flatMap(({ recipe }) => {
    if (!isHelm(recipe) || !isRemoteChart(recipe)) return [];
    const { repo, chart } = recipe;
    // A registry has other charts and images beside this one.
    return [repo && isRegistryChart(recipe) ? `${repo}/${chart}` : (repo ?? chart)];
  });
  return [
    ...plainSources(spec).flatMap(({ source }) => sourceFacts(source).location ?? []),
    ...charts,
    ...spec.images.map(({ image }) => `oci://${image}`),
  ].map((address) => (/^https?:/.test(address) ? withoutUserInfo(address) : address));
}

type Accessed = AccessFields & { verify?: Verification[] | undefined };

/** The Secrets with which sources are read stay in `home`, out of the pods' reach. Gives them as `namespace/name`. */
export function withLogins(spec: AppSpec, home: string | undefined): { spec: AppSpec; logins: string[] } {
  const logins = new Set<string>();
  const placed = ({ name, namespace = home }: SecretRef): SecretRef => {
    if (namespace) logins.add(`${namespace}/${name}`);
    return { name, namespace };
  };
  const atHome = <T extends Accessed>(holder: T): T => ({
    ...holder,
    ...(holder.secret && { secret: placed(holder.secret) }),
    ...(holder.caSecret && { caSecret: placed(holder.caSecret) }),
    ...(holder.verify && {
      verify: holder.verify.map((one) => (one.secret ? { ...one, secret: placed(one.secret) } : one)),
    }),
  });
  const moved = mapSourcesOf(spec, (source) =>
    source.kind === "git" || source.kind === "oci" ? atHome(source) : source,
  );
  const installs = moved.installs.map((install) =>
    isHelm(install.recipe) ? { ...install, recipe: atHome(install.recipe) } : install,
  );
  return { spec: { ...moved, installs }, logins: [...logins] };
}
