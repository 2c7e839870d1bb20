import type { IncomingMessage, ServerResponse } from "node:http";
import { execa } from "execa";

/** Answers a request for a repository below `root` through the real `git http-backend`. */
export async function answerGit(
  root: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { pathname, search } = new URL(request.url ?? "", "http://host");
  const env = {
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    GIT_PROTOCOL: request.headers["git-protocol"]?.toString(),
  };
  const input = Buffer.concat(await request.toArray().catch(() => []));
  const { stdout } = await execa("git", ["http-backend"], {
    env,
    input,
    encoding: "buffer",
    reject: false,
    stripFinalNewline: false,
  });
  const output = Buffer.from(stdout);
  const end = output.indexOf("\r\n\r\n");
  const headers = Object.fromEntries(
    `${output.subarray(0, end)}`.split("\r\n").map((line) => line.split(": ")),
  );
  response.writeHead(Number.parseInt(headers.Status ?? "200", 10), headers).end(output.subarray(end + 4));
}
