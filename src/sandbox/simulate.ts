import { type Faults, faultOf } from "./faults.ts";
import type { Container, Pod } from "./pod.ts";
import { loopback } from "./ports.ts";

export interface PodEvent {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  fieldPath?: string;
}

interface ContainerStatus {
  ready: boolean;
  started: boolean;
  restartCount: number;
  state: {
    running?: { startedAt: string };
    waiting?: { reason: string; message?: string };
    terminated?: { exitCode: number; reason: string; startedAt: string; finishedAt: string };
  };
  lastState?: ContainerStatus["state"];
}

interface Outcome {
  status: ContainerStatus;
  events: PodEvent[];
}

/** As many as a Job allows by default, so that one with `restartPolicy: OnFailure` fails at once. */
const crashLoopRestarts = 6;

const stopped = { ready: false, started: false, restartCount: 0 };
const notStarted: Outcome = {
  status: { ...stopped, state: { waiting: { reason: "PodInitializing" } } },
  events: [],
};

/** The status and events that a kubelet would have reported once the pod had settled. */
export function simulate(pod: Pod, faults: Faults, now: string): { status: object; events: PodEvent[] } {
  const events: PodEvent[] = [];
  let initialized = true;
  const start = (field: "initContainers" | "containers", container: Container): ContainerStatus => {
    const isInit = field === "initContainers";
    const finishes = isInit ? container.restartPolicy !== "Always" : pod.spec.restartPolicy !== "Always";
    const outcome = initialized ? run(pod, container, finishes, faults, now) : notStarted;
    const { status } = outcome;
    if (isInit) initialized = finishes ? status.state.terminated?.exitCode === 0 : status.started;
    events.push(
      ...outcome.events.map((event) => ({ ...event, fieldPath: `spec.${field}{${container.name}}` })),
    );
    const identity = { name: container.name, image: container.image, imageID: "" };
    return { ...identity, ...status, ready: isInit && finishes ? initialized : status.ready };
  };
  const initContainerStatuses = pod.spec.initContainers.map((each) => start("initContainers", each));
  const containerStatuses = pod.spec.containers.map((each) => start("containers", each));

  const phase = phaseOf(initContainerStatuses, containerStatuses);
  const ready = containerStatuses.every((each) => each.ready);
  const notReady = { Succeeded: "PodCompleted", Failed: "PodFailed" }[phase] ?? "ContainersNotReady";
  const condition = (type: string, holds: boolean, reason?: string): object => ({
    type,
    lastTransitionTime: now,
    ...(holds ? { status: "True" } : { status: "False", reason }),
  });
  const conditions = [
    condition("PodScheduled", true),
    condition("Initialized", initialized, "ContainersNotInitialized"),
    condition("ContainersReady", ready, notReady),
    condition("Ready", ready, notReady),
  ];
  return {
    status: { phase, conditions, hostIP: loopback, startTime: now, initContainerStatuses, containerStatuses },
    events,
  };
}

function phaseOf(init: ContainerStatus[], main: ContainerStatus[]): string {
  const failed = ({ state }: ContainerStatus): boolean => Boolean(state.terminated?.exitCode);
  if (init.some(failed)) return "Failed";
  if (main.some(({ state, lastState }) => state.waiting && !lastState)) return "Pending";
  if (main.some(({ state }) => !state.terminated)) return "Running";
  return main.some(failed) ? "Failed" : "Succeeded";
}

function run(pod: Pod, { name, image }: Container, finishes: boolean, faults: Faults, now: string): Outcome {
  const normal = (reason: string, message: string): PodEvent => ({ type: "Normal", reason, message });
  const warning = (reason: string, message: string): PodEvent => ({ type: "Warning", reason, message });
  const started = normal("Started", `Started container ${name} (simulated: the sandbox runs no containers)`);
  const running = { ready: true, started: true, restartCount: 0, state: { running: { startedAt: now } } };
  const exit = (exitCode: number): ContainerStatus["state"] => ({
    terminated: { exitCode, reason: exitCode ? "Error" : "Completed", startedAt: now, finishedAt: now },
  });

  const fault = faultOf(image, faults);
  switch (fault?.kind) {
    case undefined:
      return { status: finishes ? { ...stopped, state: exit(0) } : running, events: [started] };
    case "never-ready":
      return {
        status: { ...running, ready: false },
        events: [started, warning("Unhealthy", "Readiness probe failed: simulated by the sandbox")],
      };
    case "pull-error": {
      const message = `Back-off pulling image "${image}"`;
      return {
        status: { ...stopped, state: { waiting: { reason: "ImagePullBackOff", message } } },
        events: [
          warning("Failed", `Failed to pull image "${image}": not found (simulated by the sandbox)`),
          normal("BackOff", message),
        ],
      };
    }
    case "crash": {
      const lastState = exit(fault.exitCode);
      if (pod.spec.restartPolicy === "Never")
        return { status: { ...stopped, state: lastState }, events: [started] };
      const message = `Back-off restarting failed container ${name} in pod ${pod.metadata.name}`;
      const state = { waiting: { reason: "CrashLoopBackOff", message } };
      return {
        status: { ...stopped, restartCount: crashLoopRestarts, state, lastState },
        events: [started, warning("BackOff", message)],
      };
    }
  }
}
