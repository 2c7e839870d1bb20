import { createParser } from "eventsource-parser";
import { type ApiError, asApiError, request } from "./api.ts";

const retryMs = 1000;

export interface Stream<T> {
  /** Asked at each connection, so that it can resume. */
  path(): string;
  /** The server is never silent for this long, unless the network has dropped the connection unannounced. */
  quietMs: number;
  onEvent(event: T): void;
  onError(error: ApiError): void;
}

/**
 * Reads server-sent events and connects again, until the function that it gives is called. It rests while
 * the tab is hidden, because a browser has only six connections to a server for all its tabs.
 */
export function follow<T>(stream: Stream<T>): () => void {
  let connection = new AbortController();
  let timer: number | undefined;

  const rest = (): void => {
    connection.abort();
    clearTimeout(timer);
  };
  const connect = async (): Promise<void> => {
    rest();
    if (document.hidden) return;
    connection = new AbortController();
    const { signal } = connection;
    await read(stream, signal).catch((error) => signal.aborted || stream.onError(asApiError(error)));
    if (!signal.aborted) timer = window.setTimeout(connect, retryMs);
  };

  document.addEventListener("visibilitychange", connect);
  void connect();
  return () => {
    document.removeEventListener("visibilitychange", connect);
    rest();
  };
}

async function read<T>({ path, quietMs, onEvent }: Stream<T>, stop: AbortSignal): Promise<void> {
  const silence = new AbortController();
  const watch = (): number => window.setTimeout(() => silence.abort(), quietMs);
  let timer = watch();
  const parser = createParser({ onEvent: ({ data }) => onEvent(JSON.parse(data)) });
  try {
    const { body } = await request(path(), { signal: AbortSignal.any([stop, silence.signal]) });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
      clearTimeout(timer);
      timer = watch();
      parser.feed(chunk.value);
    }
  } finally {
    clearTimeout(timer);
  }
}
