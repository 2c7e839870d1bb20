/** Helm and Kustomize live for a moment, and by default spend half of it on collecting garbage. */
export const goRuntime = { GOGC: "400", GOMEMLIMIT: "512MiB" };
