import { z } from "zod";

/** A final `/` marks a directory, and a final NUL a link whose content is its target. */
function staysInside(name: string): boolean {
  const segments = name.replace(/[/\0]$/, "").split("/");
  return name === "./" || segments.every((segment) => !/^\.{0,2}$|\0/.test(segment));
}

export const UploadPath = z.string().max(4096).refine(staysInside, "must be a path inside the directory.");

/** The files of each `dir` source, by its `dir` and then by path, in base64. */
export const Uploads = z.record(
  z.string(),
  z.record(UploadPath, z.string().regex(/^[A-Za-z0-9+/]*={0,2}$/, "must be base64.")),
);
export type Uploads = z.infer<typeof Uploads>;
