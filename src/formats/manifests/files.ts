/** Whether a file found in a directory of manifests is read. A file named by its own path always is. */
export function isManifestFile(path: string): boolean {
  return /\.(?:yaml|yml|json)$/.test(path);
}
