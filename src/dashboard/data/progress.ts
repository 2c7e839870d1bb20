import { useEffect, useState } from "preact/hooks";
import type { Deploy, DeployEvent, LogLine } from "../../model/deploy.ts";
import { deployPath, withQuery } from "../location.ts";
import type { ApiError } from "./api.ts";
import { follow } from "./stream.ts";

export interface Progress {
  deploy?: Deploy;
  log: LogLine[];
  error?: ApiError | undefined;
}

/** As many as the server keeps. */
const maxLogLines = 1000;

/** A deploy and its log, live until it ends. */
export function useProgress(id: string): Progress {
  const [progress, setProgress] = useState<Progress>({ log: [] });
  useEffect(() => {
    let after: string | undefined;
    const stop = follow<DeployEvent>({
      path: () => withQuery(`${deployPath(id)}/events`, { after }),
      quietMs: 40_000,
      onEvent(event) {
        after = event.cursor;
        if (event.type === "log") {
          setProgress(({ deploy, log }) => ({ deploy, log: [...log, event.line].slice(-maxLogLines) }));
          return;
        }
        setProgress(({ log }) => ({ deploy: event.deploy, log }));
        if (event.deploy.finishedAt) stop();
      },
      onError(error) {
        setProgress((old) => ({ ...old, error }));
        if (error.status === 404) stop();
      },
    });
    return stop;
  }, [id]);
  return progress;
}
