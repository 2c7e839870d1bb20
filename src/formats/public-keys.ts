import type { KeyField } from "../model/spec/verify.ts";

/** Keys as their program takes them. A fault ends a sentence about the file, and quotes nothing of it. */
type Read = { keys: Buffer[] } | { fault: string };

const sshKey = /(?:ssh|ecdsa|sk)-[\w@.-]+[ \t]+AAAA[\w+/]+=*(?=\s|$)/;

const readers: Record<KeyField, (text: string) => Read> = {
  allowedSigners(text) {
    const lines = text.split("\n").map((line) => line.trim());
    const isComment = (line: string): boolean => line === "" || line.startsWith("#");
    const wrong = lines.findIndex((line) => !isComment(line) && !sshKey.test(line));
    if (wrong >= 0)
      return {
        fault: `has no public SSH key on line ${wrong + 1}. Write it as in "NAME ssh-ed25519 AAAA…".`,
      };
    // A line of a .pub file lacks the name that OpenSSH wants.
    const signers = lines
      .filter((line) => !isComment(line))
      .map((line) => (line.search(sshKey) === 0 ? `signer ${line}` : line));
    return someKeys(signers, "public SSH key");
  },
  gpgKeys: (text) => someKeys(blocksIn(text, "PGP PUBLIC KEY BLOCK"), 'key from "gpg --export"'),
  cosignKey: (text) => someKeys(blocksIn(text, "PUBLIC KEY"), "public key, such as cosign.pub"),
};

/** Takes any line ends, and the byte-order marks of UTF-8 and UTF-16, none of which the programs do. */
export function readPublicKeys(field: KeyField, content: Buffer): Read {
  if (field === "gpgKeys" && isBinaryGpgKey(content)) return { keys: [content] };
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[content.toString("hex", 0, 2)];
  // Files that were joined have a mark in the middle.
  const text = new TextDecoder(encoding).decode(content).replaceAll("\uFEFF", "").replace(/\r\n?/g, "\n");
  if (/-----BEGIN [A-Z ]{0,40}PRIVATE KEY/.test(text))
    return { fault: "holds a private key. Give the public one." };
  return readers[field](text);
}

/** It begins with the packet of a public key, in the old format or the new. */
function isBinaryGpgKey([tag = 0]: Buffer): boolean {
  return tag === 0xc6 || (tag & 0xfc) === 0x98;
}

function blocksIn(text: string, label: string): string[] {
  const [begin, end] = [`-----BEGIN ${label}-----`, `-----END ${label}-----`];
  return text
    .split(begin)
    .slice(1)
    .filter((rest) => rest.includes(end))
    .map((rest) => `${begin}${rest.slice(0, rest.indexOf(end))}${end}`.replace(/^[ \t]+/gm, ""));
}

function someKeys(keys: readonly string[], what: string): Read {
  return keys.length > 0
    ? { keys: keys.map((key) => Buffer.from(`${key}\n`)) }
    : { fault: `holds no ${what}.` };
}
