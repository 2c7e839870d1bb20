import { PermanentError } from "../../model/errors.ts";
import { SecretMask } from "../../model/secret-mask.ts";
import type { FetchedMerge, RenderedMerge, Side } from "../merge-outputs.ts";
import type { Fetched, Rendered } from "../outputs.ts";
import type { Stage, StageContext } from "../stage.ts";

/** The render stage of a merge diff. */
export async function renderMerge(
  stage: Stage<Fetched, Rendered>,
  input: FetchedMerge,
  context: StageContext,
): Promise<RenderedMerge> {
  if ("settled" in input) return input;
  /** Gives the fault as text. Its mask learns only of the Secrets in the files. */
  const render = async (fetched: Fetched): Promise<Rendered | string> => {
    const secrets = new SecretMask();
    try {
      const result = await stage(fetched, { ...context, secrets }, undefined);
      if (result.kind !== "done") throw new Error("A render does not wait.");
      return result.output;
    } catch (error) {
      if (error instanceof PermanentError) return secrets.hide(error.message);
      throw error;
    }
  };
  const twice = async (fetched: Fetched, first: Rendered): Promise<Side> => {
    const second = fetched.installs.some(hasChart) ? await render(fetched) : first;
    const digests = new Set(first.objects.map(({ digest }) => digest));
    if (typeof second === "string" || second.objects.every(({ digest }) => digests.has(digest))) return first;
    return { ...first, again: second.objects };
  };

  const merged = await render(input.merged);
  const base = input.base && (await render(input.base));
  if (typeof merged === "string") {
    if (base !== merged || !input.hasStandIns) return { settled: { outcome: "failed", message: merged } };
    const message = `The base branch fails alike, perhaps only for lack of the values that are withheld. ${merged}`;
    return { settled: { outcome: "uncompared", message } };
  }
  if (!input.base || typeof base !== "object") return { ...input, base: undefined, merged };
  const before = await twice(input.base, base);
  return { ...input, base: before, merged: before.again ? await twice(input.merged, merged) : merged };
}

function hasChart({ recipe }: Fetched["installs"][number]): boolean {
  return recipe.kind === "helm" || (recipe.kind === "kustomize" && recipe.charts === true);
}
