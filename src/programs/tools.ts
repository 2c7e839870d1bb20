export interface Tool {
  program: string;
  /** Its package in `environment.yml`. */
  package: string;
  versionArgs: readonly string[];
}

/** The programs that `towline tools install` can add. */
export const tools: readonly Tool[] = [
  { program: "redis-server", package: "redis-server", versionArgs: ["--version"] },
  { program: "kustomize", package: "kustomize", versionArgs: ["version"] },
  { program: "helm", package: "kubernetes-helm", versionArgs: ["version", "--short"] },
  { program: "kubectl", package: "kubernetes-client", versionArgs: ["version", "--client"] },
  { program: "kube-apiserver", package: "kubernetes-server", versionArgs: ["--version"] },
  { program: "kube-controller-manager", package: "kubernetes-server", versionArgs: ["--version"] },
  { program: "etcd", package: "etcd", versionArgs: ["--version"] },
  { program: "crane", package: "crane", versionArgs: ["version"] },
  { program: "oras", package: "oras", versionArgs: ["version"] },
  { program: "sops", package: "go-sops", versionArgs: ["--version", "--disable-version-check"] },
];

const suppliedByUser = new Map([
  ["git", 'Install it with your package manager, as in "apt install git".'],
  ["ssh", 'Install OpenSSH with your package manager, as in "apt install openssh-client".'],
  ["ssh-keygen", 'Install OpenSSH with your package manager, as in "apt install openssh-client".'],
  ["gpg", 'Install GnuPG with your package manager, as in "apt install gpg".'],
  ["cosign", "Get it from https://github.com/sigstore/cosign and put it on PATH."],
  ["ytt", "Get it from https://carvel.dev/ytt and put it on PATH."],
]);

/** A sentence that tells how to get a missing program. */
export function howToGet(name: string): string {
  if (tools.some(({ program }) => program === name)) return 'Put it on PATH, or run "towline tools install".';
  return suppliedByUser.get(name) ?? "Put it on PATH.";
}
