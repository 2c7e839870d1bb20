import { gzipSync } from "node:zlib";
import { Header } from "tar/header";
import { Pax } from "tar/pax";

type Entry = string | Buffer | { link: string } | { hardLink: string } | null;

/** A tar of exactly these entries, in order, whatever their paths. `null` is a directory. */
export function tar(entries: Record<string, Entry>) {
  const blocks = Object.entries(entries).flatMap(([path, entry]) => {
    const isFile = typeof entry === "string" || Buffer.isBuffer(entry);
    const content = Buffer.from(isFile ? entry : "");
    const header = Buffer.alloc(512);
    const fields = { path, size: content.length, mode: 0o755, ...(isFile ? { type: "File" } : other(entry)) };
    const isLong = new Header(fields).encode(header) && `${path}${fields.linkpath ?? ""}`.length > 100;
    return [
      ...(isLong ? [new Pax(fields).encode()] : []),
      header,
      content,
      Buffer.alloc(-content.length & 511),
    ];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

function other(entry: { link: string } | { hardLink: string } | null) {
  if (entry === null) return { type: "Directory" } as const;
  return "link" in entry
    ? ({ type: "SymbolicLink", linkpath: entry.link } as const)
    : ({ type: "Link", linkpath: entry.hardLink } as const);
}

export function tgz(entries: Record<string, Entry>) {
  return gzipSync(tar(entries));
}
