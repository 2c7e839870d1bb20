import { z } from "zod";
import { hasMark, mapTexts, previewTags, withMarks } from "../../formats/preview-tags.ts";
import { describeUnknown } from "../../formats/unknown-name.ts";
import type { JsonPath } from "../../model/json.ts";
import { Values } from "../../model/values.ts";
import { Count, Duration, section, Text } from "./fields.ts";
import { LabelKey } from "./names.ts";
import { TargetSetting } from "./target.ts";

/** The request says when a preview is deployed, and with what. */
const { triggers, poll, drift, allowRefs, replaces, ...overrides } = TargetSetting.shape;

const Keys = section({
  like: Text.optional().describe("The target whose overrides it starts from."),
  only: z.boolean().optional().describe("The app has previews and no target."),
  repository: Text.optional().describe("Whose requests get one. By default the app's first git source."),
  base: Text.optional().describe("The branch that they would be merged into. By default that source's."),
  label: Text.optional().describe("Only a request with this label gets one."),
  ttl: Duration.optional().describe("It is removed once its request has been idle for this long."),
  max: Count.optional().describe("How many the app may have at once. By default 10."),
  url: Text.regex(/^https?:\/\/[^\s<>`]+$/, "must be an http:// or https:// address.")
    .optional()
    .describe("Its address, for the comment."),
  sources: z.array(Text).optional().describe("What it may fetch, besides what its definition names."),
  imageTimeout: Duration.optional().describe("How long to wait for the commit's image. By default 30m."),
  ...overrides,
  // These may have tags, which an editor would take for mistakes.
  namespace: Text.optional().describe("Created for it, and deleted with it. By default APP-pr-NUMBER."),
  labels: z.record(LabelKey, z.string()).optional().describe("Added to objects and pod templates."),
  drift: section({ correct: z.boolean().optional().describe("Puts back what differs, at once.") }).optional(),
});

/** The keys that choose what a preview may read, or where it runs. */
const rights = ["cluster", "source", "sources", "repository", "decrypt", "valuesFrom", "from", "owner"];
const chartRights = ["repo", "chart", "secret", "caSecret", "verify", "valuesFiles", "setFile"];

export const PreviewSetting = z
  .preprocess((written, context) => {
    const keys = Values.safeParse(written).data;
    if (!keys) return written;
    return mapTexts(keys, (text, path) => {
      const replaced = withMarks(text);
      const message = faultOf(replaced, path);
      if (message) context.addIssue({ code: "custom", path: [...path], message });
      return replaced;
    });
  }, Keys)
  .describe("Gives each pull request a target of its own. It also takes a target's overrides.");
export type PreviewSetting = z.infer<typeof PreviewSetting>;

function faultOf(text: string, path: JsonPath): string | undefined {
  const [, unknown] = /\$\((pr\.\w*)\)\$/.exec(text) ?? [];
  if (unknown)
    return describeUnknown(
      "tag",
      unknown,
      previewTags.map((tag) => `pr.${tag}`),
    );
  const keys = path.map(String);
  const data = keys.findIndex((key) => key === "values" || key === "context");
  const own = data < 0 ? keys : keys.slice(0, data);
  const givesRights = own.some((key) => rights.includes(key) || chartRights.includes(key));
  return givesRights && own.at(-1) !== "ref" && hasMark(text, ["branch", "slug"])
    ? "cannot have the branch's name, which the request's author chooses. Use pr.number or pr.revision."
    : undefined;
}
