/** Regular files by their `/`-separated path from the source's root. It holds no links. */
export type FileSet = ReadonlyMap<string, Buffer>;
