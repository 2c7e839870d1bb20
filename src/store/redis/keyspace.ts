import type { Redis } from "ioredis";
import { sha256 } from "../../model/digest.ts";

type Argument = string | number | Buffer;

/** Every script starts with this: `prefix` and `now` are set, and `args` holds the caller's arguments. */
const preamble = `
local prefix = ARGV[1]
local args = {}
for index = 2, #ARGV do args[index - 1] = ARGV[index] end
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
`;

/** An atomic change to Redis, written in Lua. */
export class Script {
  readonly lua: string;
  readonly name: string;

  constructor(lua: string) {
    this.lua = preamble + lua;
    this.name = `towline${sha256(this.lua).slice(0, 16)}`;
  }
}

/** The part of a Redis that belongs to one Towline installation. */
export class Keyspace {
  constructor(
    readonly redis: Redis,
    readonly prefix: string,
  ) {}

  key(...parts: string[]): string {
    return [this.prefix, ...parts].join(":");
  }

  run(script: Script, ...args: Argument[]): Promise<unknown> {
    return this.#call(script, script.name, args);
  }

  /** As `run`, with strings returned as buffers. */
  runForBytes(script: Script, ...args: Argument[]): Promise<unknown> {
    return this.#call(script, `${script.name}Buffer`, args);
  }

  /** Sends the commands of this turn of the event loop together. In a burst, a write each costs more than the commands. */
  gatherWrites(): void {
    const { status, stream } = this.redis;
    if (status !== "ready" || stream.writableCorked > 0) return;
    stream.cork();
    setImmediate(() => stream.uncork());
  }

  #call(script: Script, method: string, args: Argument[]): Promise<unknown> {
    // A defined command is sent by its hash, and loaded again after a restart of Redis.
    if (!(method in this.redis)) this.redis.defineCommand(script.name, { lua: script.lua, numberOfKeys: 0 });
    return Reflect.get(this.redis, method).call(this.redis, `${this.prefix}:`, args);
  }
}
