import { pino } from "pino";
import { describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../../src/sandbox/ports.ts";
import { urlAddress } from "../../../src/store/redis/address.ts";
import { RedisServer } from "../../../src/store/redis/connection.ts";
import { settings } from "../../pipeline/objects.ts";
import { loopbackCertificate } from "../../support/certificate.ts";
import { eventually, tempDirectory, towline } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { startRedis } from "../../support/redis-server.ts";

async function redisWith(args: string) {
  const redis = await startRedis({ args: args.split(" ") });
  onTestFinished(redis.stop);
  return redis;
}

describe("over TLS", () => {
  async function tlsRedis() {
    const [{ certificate: ca, key }, port] = await Promise.all([loopbackCertificate(), freePort()]);
    await redisWith(`--tls-port ${port} --tls-cert-file ${ca} --tls-key-file ${key} --tls-auth-clients no`);
    return { url: `rediss://127.0.0.1:${port}`, ca };
  }

  test("a deploy passes all four pools", async () => {
    const { app } = await testPipeline({ config: { redis: await tlsRedis() } });
    expect((await (await app()).deploy([settings("a")])).state).toBe("succeeded");
  });

  test("a socket that reports two errors does not end the process", async () => {
    const { url, ca } = await tlsRedis();
    const server = new RedisServer(urlAddress(url, ca), pino({ enabled: false }));
    onTestFinished(() => server.disconnect());
    const redis = (await server.connectForWork()).duplicate();
    await eventually(() => expect(redis.stream).toBeDefined());
    redis.disconnect();
    const twice = () => ["first", "second"].map((text) => redis.stream.emit("error", new Error(text)));
    redis.on("error", () => {});
    expect(twice).not.toThrow();
  });

  test("a connection that is not what the config asks for is refused, by a server too", async () => {
    const { url, ca } = await tlsRedis();
    const open = (redis: object) => testPipeline({ stages: [], outlastsRedis: true, config: { redis } });
    await expect(open({ url })).rejects.toThrow(/is not trusted: self-signed.* set redis\.ca/);
    await expect(open({ url: url.toUpperCase() })).rejects.toThrow("is not trusted");
    await expect(open({ url: url.replace("127.0.0.1", "localhost"), ca })).rejects.toThrow("does not match");
    await expect(open({ url: url.replace("rediss", "redis"), ca })).rejects.toThrow("asks for no TLS");
    await expect(open({ url, ca: "absent.pem" })).rejects.toThrow(/redis\.ca cannot be read.*absent\.pem/);
  });
});

describe("at start", () => {
  test.each(["serve --no-workers --listen 127.0.0.1:0", "worker resolve"])(
    "%s reports a Redis that evicts and does not persist",
    async (command) => {
      const { url } = await redisWith("--maxmemory-policy allkeys-lru");
      const cwd = await tempDirectory({ "towline.yaml": JSON.stringify({ redis: { url } }) });
      const running = towline(command.split(" "), { cwd });
      onTestFinished(async () => {
        running.kill("SIGKILL");
        await running;
      });
      let log = "";
      running.stderr.on("data", (text) => (log += text));
      await eventually(() => expect(log).toMatch(/(Server|Worker) ready/));
      expect(log).toContain("maxmemory-policy allkeys-lru");
      expect(log).toContain("no append-only file");
    },
  );

  test("a Redis that keeps everything gets no warning", async () => {
    const { url } = await redisWith("--appendonly yes");
    const { pipeline } = await testPipeline({ stages: [], config: { redis: { url } } });
    expect((await pipeline.inspectRedis()).warnings).toEqual([]);
  });

  test("a user that may not ask for INFO is told so, and can deploy", async () => {
    const { url } = await redisWith("--user bot on >tulip-4471 ~* &* +@all -@dangerous");
    const { pipeline, app } = await testPipeline({
      config: { redis: { url: url.replace("//", "//bot:tulip-4471@") } },
    });
    expect((await pipeline.inspectRedis()).warnings).toEqual([expect.stringContaining("refuses INFO")]);
    expect((await (await app()).deploy([settings("a")])).state).toBe("succeeded");
  });
});
