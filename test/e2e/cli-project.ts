import { stringify } from "yaml";
import { type Files, sandbox, tempDirectory, towline, uniqueName, writeFiles } from "../support/index.ts";

export function configMap(name: string, data: Record<string, string> = {}) {
  return stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
}

export function deployment(image: string) {
  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "web", image }] } };
  const spec = { selector: { matchLabels: labels }, template };
  return stringify({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" }, spec });
}

/** A user's directory with a state directory of its own. `app/` holds the files; the config is optional. */
export async function project(files: Files, config?: (namespace: string) => object) {
  const namespace = uniqueName("cli");
  const cwd = await tempDirectory(config ? { "towline.yaml": stringify(config(namespace)) } : {});
  const write = (changes: Files) => writeFiles(`${cwd}/app`, changes);
  await write(files);
  const env = { TOWLINE_HOME: await tempDirectory() };
  /** The words of `line` are the arguments. */
  const run = (line: string, more: Record<string, string> = {}) =>
    towline(line.split(" "), { cwd, env: { ...env, ...more }, detached: true });
  const json = async (line: string) => {
    const { exitCode, stdout } = await run(`${line} --json`);
    return { exitCode, ...JSON.parse(stdout) };
  };
  return { cwd, namespace, home: env.TOWLINE_HOME, write, run, json };
}

export function sandboxCluster() {
  return { kubeconfig: sandbox().kubeconfig };
}

/** Resolves once a running command has written `text` to standard error. */
export function says(command: ReturnType<typeof towline>, text: string) {
  return new Promise<void>((resolve, reject) => {
    let seen = "";
    command.stderr.on("data", (chunk) => {
      seen += chunk;
      if (seen.includes(text)) resolve();
    });
    command.once("close", () => reject(new Error(`It ended without saying "${text}":\n${seen}`)));
  });
}

/** As a terminal does it: to the whole process group. */
export function pressCtrlC(command: ReturnType<typeof towline>) {
  process.kill(-Number(command.pid), "SIGINT");
}
