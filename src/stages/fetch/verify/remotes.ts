import { withoutUserInfo } from "../../../formats/git-url.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { Remotes } from "../../../sources/closures/pack.ts";
import type { StageContext } from "../../stage.ts";
import { isCommitId } from "../git/repository.ts";

/**
 * How a signed source reaches beyond itself. Its signature covers a base only through a commit's id. It cannot cover a
 * file or a chart, whose addresses hold no digest.
 */
export function signedRemotes(remotes: Remotes, { warn }: Pick<StageContext, "warn">): Remotes {
  const tell = (what: string): void =>
    warn(`${what} is downloaded, so no signature covers it. Copy it into the source.`);
  return {
    async download(url): ReturnType<Remotes["download"]> {
      const content = await remotes.download(url);
      tell(withoutUserInfo(url).replace(/[?#].*/s, ""));
      return content;
    },
    async chart(address): ReturnType<Remotes["chart"]> {
      const chart = await remotes.chart(address);
      tell(`The chart ${chart.name}`);
      return chart;
    },
    async open(base): ReturnType<Remotes["open"]> {
      if (!isCommitId(base.ref ?? "")) {
        throw new PermanentError(
          `The base ${withoutUserInfo(base.url)} can change without a signature. With verify, its ref must be a commit's full id.`,
        );
      }
      const opened = await remotes.open(base);
      return { ...opened, remotes: signedRemotes(opened.remotes, { warn }) };
    },
  };
}
