import { expect, test } from "vitest";
import { PermanentError, TransientError } from "../../src/model/errors.ts";
import { kinds, type StageName } from "../../src/model/kinds.ts";
import { SecretMask } from "../../src/model/secret-mask.ts";
import { LimitError } from "../../src/model/team.ts";
import { notingForAuthor, PreviewError } from "../../src/stages/author-note.ts";
import { type StageContext, wait } from "../../src/stages/stage.ts";

const guesses = "ghp_Zq81x… ghp_Zq81y…";

function rig(spec: object = { preview: {} }) {
  const notes: unknown[] = [];
  const secrets = new SecretMask(["ghp_Zq81xK4mT7vB2nW9"]);
  const lane = { write: async (_: string, note: unknown) => void notes.push(note) };
  const context = { spec, deploy: { id: "1", kind: kinds.deploy }, lane, secrets } as unknown as StageContext;
  return { notes, secrets, context };
}

test("a render's error tells its author nothing of the worker's credentials, and hides the files' Secrets", async () => {
  const { notes, secrets, context } = rig();
  const failing = notingForAuthor("render", context, async (own) => {
    own.secrets.add("fromTheFiles42");
    throw new PermanentError(`${own.secrets.hide(guesses)} fromTheFiles42`);
  });
  await expect(failing).rejects.toThrow(PermanentError);
  expect(notes).toEqual([{ deploy: "1", error: `${guesses} ***` }]);
  expect(secrets.hide(`${guesses} fromTheFiles42`)).toBe("***… ghp_Zq81y… ***");
});

test.each<[StageName, Error, boolean]>([
  ["fetch", new LimitError(guesses), true],
  ["resolve", new PreviewError(guesses), true],
  ["fetch", new PermanentError(guesses), false],
  ["render", new TransientError(guesses), false],
  ["apply", new PermanentError(guesses), false],
])("at %s, whether %o is noted is %j", async (stage, error, isNoted) => {
  const { notes, context } = rig();
  await expect(notingForAuthor(stage, context, () => Promise.reject(error))).rejects.toBe(error);
  expect(notes).toEqual(isNoted ? [{ deploy: "1", error: guesses }] : []);
});

test("notes the image that a preview waits for as it is written, and nothing for another target", async () => {
  const [preview, other] = [rig(), rig({})];
  for (const { context } of [preview, other])
    await notingForAuthor("resolve", context, async () => wait(0, 0, { on: "readiness", reason: guesses }));
  expect([preview.notes, other.notes]).toEqual([[{ deploy: "1", awaited: guesses }], []]);
});
