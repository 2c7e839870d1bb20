import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { asApiError, type Caller } from "./data/api.ts";
import { poolTrouble } from "./data/conditions.ts";
import type { Live } from "./data/live.ts";
import { signOut } from "./data/session.ts";
import { clockTime } from "./format.ts";
import { Notice } from "./parts/notices.tsx";

interface Props {
  path: string;
  live: Live;
  caller: Caller | undefined;
  children: ComponentChildren;
}

const sections = [
  { name: "Apps", href: "/", pattern: /^\/(?:$|apps\/)/ },
  { name: "Deploys", href: "/deploys", pattern: /^\/deploys/ },
  { name: "Rollouts", href: "/rollouts", pattern: /^\/rollouts/ },
  { name: "Approvals", href: "/approvals", pattern: /^\/approvals/ },
  { name: "Freezes", href: "/freezes", pattern: /^\/freezes/ },
  { name: "Audit", href: "/audit", pattern: /^\/audit/ },
  { name: "Catalogue", href: "/catalogue", pattern: /^\/catalogue/ },
  { name: "Pipeline", href: "/pipeline", pattern: /^\/pipeline/ },
];

/** What every page has: the navigation, and the news that no one should miss. */
export function Frame({ path, live, caller, children }: Props): VNode {
  const { outage, heardAt, pools, approvals } = live;
  const [signOutFailure, setSignOutFailure] = useState<string>();
  const stuck = pools.flatMap((pool) => poolTrouble(pool) ?? []).filter(({ tone }) => tone === "bad");
  const [tone, feed] = outage ? ["bad", "Offline"] : heardAt ? ["good", "Live"] : ["plain", "Connecting"];
  return (
    <>
      <a class="skip" href="#content">
        Skip to content
      </a>
      <header class="bar">
        <Brand />
        <nav aria-label="Sections">
          {sections.map(({ name, href, pattern }) => (
            <a key={name} href={href} aria-current={pattern.test(path) ? "page" : undefined}>
              {name}
              {href === "/approvals" && approvals.length > 0 && (
                <b class="badge" title="Waiting for your answer">
                  {approvals.length}
                </b>
              )}
            </a>
          ))}
          {caller?.role === "admin" && <a href="/queues">Queues</a>}
        </nav>
        <span class={`feed ${tone}`} role="status">
          {feed}
        </span>
        {caller && caller.name !== "anonymous" && <Account caller={caller} onFailure={setSignOutFailure} />}
      </header>
      <main id="content" tabIndex={-1} class={outage ? "stale" : undefined}>
        {signOutFailure && (
          <Notice tone="bad" title="You are still signed in" urgent>
            {signOutFailure} Sign out again once it answers, or clear this site's cookies.
          </Notice>
        )}
        {outage && (
          <Notice tone="bad" title="Disconnected" urgent>
            {outage} Trying again.{heardAt && ` What you see is from ${clockTime(heardAt)}.`}
          </Notice>
        )}
        {!outage && stuck.length > 0 && path !== "/pipeline" && (
          <Notice tone="bad" title="Deploys are stuck" urgent>
            {stuck.map(({ advice }) => advice).join("\n")}
          </Notice>
        )}
        {children}
      </main>
    </>
  );
}

export function Brand(): VNode {
  return (
    <span class="brand">
      <img src="/assets/icon.svg" alt="" width={22} height={22} />
      Towline
    </span>
  );
}

function Account({ caller, onFailure }: { caller: Caller; onFailure(message: string): void }): VNode {
  const leave = (): Promise<void> => signOut().catch((error) => onFailure(asApiError(error).message));
  const rights = caller.grants.map(
    ({ role, apps, targets }) => `${role} of ${apps.join(", ")} at ${targets.join(", ")}`,
  );
  return (
    <span class="account">
      <span title={rights.join("\n")}>{caller.name}</span>
      <button type="button" class="quiet" onClick={leave}>
        Sign out
      </button>
    </span>
  );
}
