import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";

const read = (redis: object) => parseConfig({ redis }, "/");
const sentinels = ["10.0.0.1:26379"];

test("sentinels stand in place of a url, and their passwords are masked", () => {
  const { redis, history, secrets } = read({
    sentinels: ["a.example:1", "[::1]:2"],
    name: "main",
    password: "tulip",
  });
  expect([redis.embedded, history.cluster]).toEqual([false, false]);
  expect(redis.sentinel.addresses).toEqual([
    { host: "a.example", port: 1 },
    { host: "::1", port: 2 },
  ]);
  expect(secrets.map((secret) => secret.reveal())).toEqual(["tulip"]);
});

test.each([
  [{ sentinels }, "redis.sentinels: needs redis.name"],
  [{ sentinels, name: "main", url: "redis://a" }, "is in place of redis.url"],
  [{ sentinels: [], name: "main" }, "must list at least one sentinel"],
  [{ sentinels: ["redis://a:1"], name: "main" }, "must be a host and a port"],
  [{ sentinels: ["a:70000"], name: "main" }, "must have a port from 1 to 65535"],
  [{ sentinels, name: "main", ca: "ca.pem" }, "redis.ca: needs redis.tls"],
  [{ url: "redis://a", password: "tulip" }, "redis.password: is only for redis.sentinels"],
])("%j is refused", (redis, message) => {
  expect(() => read(redis)).toThrow(message);
});
