export const maxOutputMiB = 64;
export const maxMemoryMiB = 768;

/** For one run of Helm, Kustomize or ytt. */
export const programLimits = {
  maxOutputBytes: maxOutputMiB * 2 ** 20,
  maxMemoryBytes: maxMemoryMiB * 2 ** 20,
};

/** They live for a moment, and by default spend half of it on collecting garbage. Near their limit they must. */
export const goRuntime = { GOGC: "400", GOMEMLIMIT: "512MiB" };
