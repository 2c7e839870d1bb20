import { createHmac, randomBytes } from "node:crypto";
import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import { PermanentError } from "../../model/errors.ts";
import { packageDirectory } from "../../programs/directories.ts";
import type { Site } from "./site.ts";

const Receipt = z.object({ deploys: z.array(z.object({ id: z.string(), target: z.string() })) });

/** The ids of the deploys that a webhook causes. */
const Deploys = z.object({ staging: z.string(), production: z.string() });
export type Deploys = z.infer<typeof Deploys>;

const imagePath = "shop/web";

/** The demo's app: its repository and its image. It also sends the webhooks that their hosts would. */
export class Shop {
  readonly image: string;
  readonly url: string;
  readonly secret = randomBytes(12).toString("hex");
  readonly #repository: string;

  constructor(private readonly site: Site) {
    this.image = `${site.parts.sandbox.registry}/${imagePath}`;
    this.#repository = join(site.directory, "shop");
    this.url = pathToFileURL(this.#repository).href;
  }

  async create(tag: string): Promise<void> {
    await cp(join(packageDirectory(), "examples", "kustomize"), this.#repository, { recursive: true });
    await this.#git("init", "--quiet", "--initial-branch=main");
    await this.commit("Open the shop", /image: .*/, `image: ${this.image}`);
    await this.pushImage(tag);
  }

  /** Edits the Deployment. */
  async commit(message: string, pattern: RegExp, replacement: string): Promise<void> {
    const file = join(this.#repository, "base", "deployment.yaml");
    await writeFile(file, (await readFile(file, "utf8")).replace(pattern, replacement));
    await this.#git("add", "--all");
    const settings = ["user.name=Demo", "user.email=demo@example.com", "maintenance.auto=false"];
    await this.#git(...settings.flatMap((setting) => ["-c", setting]), "commit", "--message", message);
  }

  /** Its one layer is an empty archive, since the sandbox runs no containers. */
  async pushImage(tag: string): Promise<void> {
    await writeFile(join(this.site.directory, "layer.tar"), Buffer.alloc(1024));
    await this.site.run("crane", ["append", "--new_layer=layer.tar", `--new_tag=${this.image}:${tag}`]);
  }

  async announceCommit(): Promise<Deploys> {
    const after = await this.#git("rev-parse", "HEAD");
    const body = JSON.stringify({ ref: "refs/heads/main", after, repository: { clone_url: this.url } });
    const signature = `sha256=${createHmac("sha256", this.secret).update(body).digest("hex")}`;
    return this.#deliver("github", body, { "x-github-event": "push", "x-hub-signature-256": signature });
  }

  announceImage(tag: string): Promise<Deploys> {
    const request = { host: this.site.parts.sandbox.registry };
    const body = JSON.stringify({
      events: [{ action: "push", target: { repository: imagePath, tag }, request }],
    });
    return this.#deliver("registry", body, { authorization: `Bearer ${this.secret}` });
  }

  async #deliver(sender: string, body: string, proof: Record<string, string>): Promise<Deploys> {
    const { url, parts } = this.site;
    const headers = { "content-type": "application/json", ...proof };
    const reply = await fetch(`${url}/webhooks/${sender}`, {
      method: "POST",
      headers,
      body,
      signal: parts.signal,
    });
    if (reply.status !== 202) throw new PermanentError(`The webhook deployed nothing: ${await reply.text()}`);
    const { deploys } = Receipt.parse(await reply.json());
    return Deploys.parse(Object.fromEntries(deploys.map(({ target, id }) => [target, id])));
  }

  #git(...args: string[]): Promise<string> {
    return this.site.run("git", args, this.#repository);
  }
}
