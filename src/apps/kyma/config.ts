import { z } from "zod";
import { AppName, Namespace } from "../../config/schema/names.ts";
import { parseSet } from "../../formats/helm/set.ts";
import { readYaml } from "../../formats/yaml/yaml.ts";
import { messageOf, PermanentError } from "../../model/errors.ts";
import { parseIn } from "./manifest.ts";

/** In Helm's `--set` syntax. A block scalar ends in a line break that is no part of its last value. */
const SetText = z
  .string()
  .nullish()
  .transform((text) => text?.replace(/\n+$/, "") ?? "")
  .superRefine((text, context) => {
    try {
      parseSet(text);
    } catch (error) {
      context.addIssue(messageOf(error));
    }
  });

const Flag = z.boolean().nullish();
const text = (schema: z.ZodString): z.ZodType<string | null | undefined> =>
  z
    .string({ error: "must be text, not a number, a list, true or false." })
    .pipe(z.literal("").or(schema))
    .nullish();

/** The fields of Helm's install action that mean something here. Others are ignored. */
const ClientConfig = z.object({
  Namespace: text(Namespace),
  ReleaseName: text(AppName),
  Version: text(z.string()),
  CreateNamespace: Flag,
  IncludeCRDs: Flag,
  Wait: Flag,
  WaitForJobs: Flag,
  Timeout: z.int("must be a whole number of nanoseconds.").nonnegative("must not be negative.").nullish(),
});

const Entry = z.object({
  name: z.string(),
  clientConfig: SetText.transform((text): unknown => parseSet(text)).pipe(ClientConfig),
  /** Left as text for Helm, which alone keeps its integers apart from floats. */
  overrides: SetText,
});
export type InstallSettings = Omit<z.infer<typeof Entry>, "name">;

/** The settings of each install, by its name. `name` is how messages name the layer. */
export function readKymaConfig(bytes: Uint8Array, name: string): Map<string, InstallSettings> {
  const [first, second] = readYaml(bytes, name);
  if (second) throw new PermanentError(`${name}:${second.line}: a config layer holds one YAML document.`);
  const { configs } = parseIn(name, z.object({ configs: z.array(Entry).nullish() }), first?.value ?? {});
  // The first entry of a name applies, and in a map the last would.
  return new Map(configs?.toReversed().map(({ name, ...settings }) => [name, settings]));
}
