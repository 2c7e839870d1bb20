import { createReadStream } from "node:fs";
import { passwordStem } from "./content.ts";
import { journalsOf } from "./redis.ts";
import type { Site } from "./site.ts";
import type { Traffic } from "./traffic.ts";

/** More than any secret's length, so that one is found across two chunks. */
const overlap = 200;

/** Searches what each process wrote, what the servers said, and each Redis's append-only file. */
export async function leaks(site: Site, traffic: Traffic): Promise<string[]> {
  const logins = [site.secrets.git, site.secrets.registry].map((password) => `bot:${password}`);
  const spellings = [...Object.values(site.secrets), ...logins, passwordStem(site.dice)].flatMap((secret) => [
    secret,
    Buffer.from(secret).toString("base64"),
  ]);
  const search = async (
    where: string,
    chunks: Iterable<string> | AsyncIterable<string>,
  ): Promise<string[]> => {
    let text = "";
    for await (const chunk of chunks) {
      text = text.slice(-overlap) + chunk;
      const found = spellings.find((spelling) => text.includes(spelling));
      if (found) return [`${where}: ${text.slice(0, text.indexOf(found)).slice(-80)}${found}`];
    }
    return [];
  };
  const files = [
    ...site.members.map(({ log }) => log),
    ...(await site.redis.journals()),
    ...(await journalsOf(site.secondRedis)),
  ];
  const searches = files.map((file) => search(file, createReadStream(file, "latin1")));
  return (await Promise.all([search("the API", traffic.heard), ...searches])).flat();
}
