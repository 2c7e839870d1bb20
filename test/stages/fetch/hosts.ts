import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { answerGit } from "../../../bench/git-http.ts";
import { tempDirectory } from "../../support/files.ts";

type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

async function certificate() {
  const directory = await tempDirectory();
  await execa({
    cwd: directory,
  })`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1
    -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem`;
  const ca = join(directory, "ca.pem");
  return { ca, tls: { cert: await readFile(ca), key: await readFile(join(directory, "key.pem")) } };
}

/** `git http-backend` on loopback, serving every repository on this machine by its path. */
export async function webHost({ secure = false, login = "" } = {}) {
  const { ca, tls } = secure ? await certificate() : { ca: undefined, tls: undefined };
  const requests: { url: string; login: string }[] = [];
  const handle: Handler = async (request, response) => {
    const given = Buffer.from(
      request.headers.authorization?.slice("Basic ".length) ?? "",
      "base64",
    ).toString();
    requests.push({ url: request.url ?? "", login: given });
    if (login && given !== login)
      return response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    if (await host.intercept?.(request, response)) return;
    const file = host.files[request.url ?? ""];
    return file === undefined ? answerGit("/", request, response) : response.end(file);
  };
  const server = (tls ? createHttpsServer(tls, handle) : createHttpServer(handle)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  const name = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const host = {
    name,
    origin: `${secure ? "https" : "http"}://${name}`,
    ca,
    requests,
    close,
    files: {} as Record<string, string>,
    /** Gives a true value if it has dealt with the request. */
    intercept: undefined as Handler | undefined,
    fetches: () => requests.filter(({ url }) => url.includes("/info/refs")).length,
  };
  return host;
}

const sshd = "/usr/sbin/sshd";
export const hasSshd = existsSync(sshd);

export async function sshKeyPair() {
  const file = join(await tempDirectory(), "key");
  await execa("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file]);
  return { file, secret: await readFile(file, "utf8"), public: await readFile(`${file}.pub`, "utf8") };
}

/** OpenSSH on loopback, started for each connection, which lets the current user in with one throwaway key. */
export async function sshHost() {
  const [hostKey, userKey, directory] = await Promise.all([sshKeyPair(), sshKeyPair(), tempDirectory()]);
  // As root, sshd needs the directory that its service would have made.
  if (userInfo().uid === 0) await mkdir("/run/sshd", { recursive: true });
  const config = join(directory, "sshd_config");
  await writeFile(
    config,
    `HostKey ${hostKey.file}\nAuthorizedKeysFile ${userKey.file}.pub\nStrictModes no\nUsePAM no\n` +
      "PasswordAuthentication no\nKbdInteractiveAuthentication no\nKexAlgorithms curve25519-sha256\n",
  );
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    spawn(sshd, ["-i", "-e", "-f", config], { stdio: [socket, socket, "ignore"] }).on("exit", () =>
      socket.destroy(),
    );
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  return {
    origin: `ssh://${userInfo().username}@127.0.0.1:${port}`,
    userKey,
    knownHosts: (key = hostKey) => `[127.0.0.1]:${port} ${key.public}`,
  };
}
