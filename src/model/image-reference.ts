/** Where an image lives, as Docker understands its name. */
export interface Repository {
  /** With its port. Docker Hub is `docker.io`. */
  host: string;
  path: string;
  /** `host/path`: equal for all spellings of one repository. */
  id: string;
}

export interface ImageReference {
  /** As it was written, without tag and digest. */
  name: string;
  repository: Repository;
  tag: string | undefined;
  digest: string | undefined;
}

export const dockerHub = "docker.io";

const longestName = 255;
/** More than a name, a tag and a digest take together. */
const longestReference = 1000;
const hostPattern = /^(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(?::\d{1,5})?$/;
const componentPattern = /^[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*$/;
const referencePattern = /^([^@]+?)(?::([^:/@]*))?(?:@([^@]*))?$/;

export function isTag(text: string): boolean {
  return /^\w[\w.-]{0,127}$/.test(text);
}

export function isDigest(text: string): boolean {
  return /^[a-z0-9]+(?:[.+_-][a-z0-9]+)*:[0-9a-f]{32,128}$/.test(text);
}

/** One name for a registry, however a reference or a config spells it. */
export function normalizeHost(host: string): string {
  const lower = host.toLowerCase();
  return lower === "index.docker.io" || lower === "registry-1.docker.io" ? dockerHub : lower;
}

/** Nothing for text that Docker would not take as an image. */
export function parseImageReference(text: string): ImageReference | undefined {
  if (text.length > longestReference) return undefined;
  const [, name, tag, digest] = referencePattern.exec(text) ?? [];
  const repository = name === undefined ? undefined : parseRepository(name);
  if (name === undefined || !repository) return undefined;
  if ((tag !== undefined && !isTag(tag)) || (digest !== undefined && !isDigest(digest))) return undefined;
  return { name, repository, tag, digest };
}

/** Nothing unless `name` is an image's name alone, without tag and digest. */
export function parseRepository(name: string): Repository | undefined {
  if (name.length > longestName) return undefined;
  const [first = "", ...rest] = name.split("/");
  const hasHost = rest.length > 0 && (/[.:A-Z]/.test(first) || first === "localhost");
  const host = hasHost ? normalizeHost(first) : dockerHub;
  const components = hasHost ? rest : [first, ...rest];
  if (!hostPattern.test(host) || !URL.canParse(`https://${host}`)) return undefined;
  if (!components.every((part) => componentPattern.test(part))) return undefined;
  if (host === dockerHub && components.length === 1) components.unshift("library");
  const path = components.join("/");
  return { host, path, id: `${host}/${path}` };
}
