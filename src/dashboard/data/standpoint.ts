import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { FreezeStatus } from "../../model/freeze.ts";
import { hasRole, type Scope } from "../../model/grants.ts";
import type { Caller } from "./api.ts";
import { freezesOver } from "./freezes.ts";

/** What every button that deploys depends on, however deep in a page it is. */
export const Standpoint = createContext<{ caller: Caller | undefined; freezes: FreezeStatus[] }>({
  caller: undefined,
  freezes: [],
});

export interface Clearance {
  /** Those in force for any of the lanes. */
  freezes: FreezeStatus[];
  mayOverride: boolean;
}

export function useClearance(lanes: readonly Scope[]): Clearance {
  const { caller, freezes } = useContext(Standpoint);
  return {
    freezes: freezesOver(freezes, lanes),
    mayOverride: !!caller && lanes.every((lane) => hasRole(caller, "admin", lane)),
  };
}
