import { BlockList, isIP } from "node:net";
import { isLoopback } from "../model/loopback.ts";

/** The proxy that kubectl would take from the environment. Unlike undici, it knows CIDR ranges. */
export function proxyFromEnvironment(
  server: URL,
  env: Record<string, string | undefined>,
): string | undefined {
  const setting = (name: string): string | undefined => env[name.toUpperCase()] || env[name] || undefined;
  const exempt = (setting("no_proxy") ?? "").split(",").map((entry) => entry.trim().toLowerCase());
  if (isLoopback(server.hostname) || exempt.some((entry) => covers(entry, server))) return undefined;
  return setting(server.protocol === "https:" ? "https_proxy" : "http_proxy");
}

function covers(entry: string, server: URL): boolean {
  const host = server.hostname.replace(/^\[|\]$/g, "");
  if (entry === "*" || entry === host) return true;
  if (entry.includes("/")) return inRange(host, entry);
  const [, name = "", port] = /^(.*?)(?::(\d+))?$/.exec(entry) ?? [];
  const serverPort = server.port || (server.protocol === "https:" ? "443" : "80");
  if (name === "" || (port !== undefined && port !== serverPort)) return false;
  const domain = name.replace(/^\*\./, ".");
  if (domain === server.hostname) return true;
  return !isIP(host) && host.endsWith(domain.startsWith(".") ? domain : `.${domain}`);
}

function inRange(host: string, range: string): boolean {
  const [, network = "", bits] = /^(.*)\/(\d+)$/.exec(range) ?? [];
  const family = isIP(network);
  if (family === 0 || family !== isIP(host) || Number(bits) > (family === 4 ? 32 : 128)) return false;
  const type = family === 4 ? "ipv4" : "ipv6";
  const ranges = new BlockList();
  ranges.addSubnet(network, Number(bits), type);
  return ranges.check(host, type);
}
