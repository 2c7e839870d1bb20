import type { Config } from "../config/config.ts";
import type { ForgeConfig } from "../config/forge.ts";
import { repositoryEntry } from "../config/repository-entry.ts";
import type { ForgeKind } from "../config/schema/forge.ts";
import { readUrl } from "../formats/git-url.ts";
import { type Address, addressOf } from "./address.ts";
import { Account, type Pauses } from "./api/account.ts";
import type { Connection } from "./api/api.ts";
import { Transport } from "./api/transport.ts";
import type { Forge } from "./forge.ts";
import { Gitea } from "./gitea/gitea.ts";
import { GitHub } from "./github/github.ts";
import { GitLab } from "./gitlab/gitlab.ts";

interface ForgeTraits {
  Client: new (connection: Connection, address: Address, config: ForgeConfig) => Forge;
  /** For one account, in one process. */
  callsAtOnce: number;
}

const traits: Record<ForgeKind, ForgeTraits> = {
  // GitHub asks that calls be made one after another.
  github: { Client: GitHub, callsAtOnce: 1 },
  gitlab: { Client: GitLab, callsAtOnce: 4 },
  gitea: { Client: Gitea, callsAtOnce: 4 },
  forgejo: { Client: Gitea, callsAtOnce: 4 },
};

/** Finds the forge of a repository. A process needs one of these, since it keeps connections and tokens. */
export class Forges {
  /** A reload brings new entries, and so forgets what was learnt with the old credentials. */
  readonly #entries = new WeakMap<ForgeConfig, { account: Account; clients: Map<string, Forge> }>();

  constructor(
    private readonly config: () => Config,
    private readonly leases: Pauses,
    private readonly transport = new Transport(),
  ) {}

  /** Nothing if the repository's entry has no `forge`. `text` is its URL as written, and not a mirror's. */
  of(text: string): Forge | undefined {
    const url = readUrl(text);
    if (!url || url.protocol === "file") return undefined;
    const { forge, ca } = repositoryEntry(url, this.config());
    if (!forge) return undefined;
    const { Client, callsAtOnce } = traits[forge.kind];
    const { prefix } = forge;
    const entry = this.#entries.get(forge) ?? {
      account: new Account(prefix, callsAtOnce, this.leases),
      clients: new Map<string, Forge>(),
    };
    this.#entries.set(forge, entry);

    const address = addressOf(url, forge);
    const key = JSON.stringify(address);
    const connection = { root: address.root, prefix, ca, account: entry.account, transport: this.transport };
    const client = entry.clients.get(key) ?? new Client(connection, address, forge);
    entry.clients.set(key, client);
    return client;
  }

  close(): Promise<void> {
    return this.transport.close();
  }
}
