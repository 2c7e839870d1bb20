import { createPrivateKey, type KeyObject } from "node:crypto";
import { SignJWT } from "jose";
import { z } from "zod";
import type { ForgeConfig } from "../../config/forge.ts";
import { PermanentError } from "../../model/errors.ts";
import type { Address } from "../address.ts";
import { Api, at, type Bearer, type Connection } from "../api/api.ts";
import { Id, Time } from "../api/shapes.ts";

export const githubHeaders = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };

const Installation = z.object({ id: Id });
const Token = z.object({ token: z.string().min(1), expires_at: Time });
const App = z.object({ slug: z.string().min(1) });

/** A call may wait for its turn after it has been given its token. */
const renewBeforeMs = 300_000;

/** A GitHub App, as it is installed for one repository. */
export class GitHubApp implements Bearer {
  readonly #asApp: Api;
  #current: z.infer<typeof Token> | undefined;
  #renewal: Promise<z.infer<typeof Token>> | undefined;

  constructor(
    connection: Connection,
    private readonly address: Address,
    private readonly config: ForgeConfig,
  ) {
    this.#asApp = new Api(connection, { token: () => this.#signed() }, githubHeaders);
  }

  async token(): Promise<string> {
    if (!this.#current || this.#current.expires_at - Date.now() < renewBeforeMs) {
      this.#renewal ??= this.#renew().finally(() => {
        this.#renewal = undefined;
      });
      this.#current = await this.#renewal;
    }
    return this.#current.token;
  }

  forget(): void {
    this.#current = undefined;
  }

  /** The name under which it writes. */
  async login(): Promise<string> {
    return `${(await this.#asApp.get("/app", App)).slug}[bot]`;
  }

  async #renew(): Promise<z.infer<typeof Token>> {
    const { owner, name } = this.address;
    const { id } = await this.#asApp.get(at`/repos/${owner}/${name}/installation`, Installation);
    return this.#asApp.call("POST", at`/app/installations/${id}/access_tokens`, Token, {});
  }

  /** GitHub takes ten minutes at most, by a clock that may be behind or ahead of ours. */
  #signed(): Promise<string> {
    const now = Math.floor(Date.now() / 1000);
    return new SignJWT({ iss: this.config.appId, iat: now - 60, exp: now + 540 })
      .setProtectedHeader({ alg: "RS256" })
      .sign(this.#key());
  }

  #key(): KeyObject {
    const pem = this.config.credential.reveal();
    try {
      return createPrivateKey(pem);
    } catch {
      throw new PermanentError(
        `forge.app.privateKey of "${this.config.prefix}" is not a private key in PEM form.`,
      );
    }
  }
}
