import type { VNode } from "preact";
import type { ApprovalRequest } from "../../../model/lane-summary.ts";
import type { Live } from "../../data/live.ts";
import { askedBy, someOf } from "../../format.ts";
import { deployPath, rolloutPath, useTitle } from "../../location.ts";
import { FreezeNotices } from "../../parts/freezes.tsx";
import { Ago, Revision } from "../../parts/marks.tsx";
import { Empty, Loading } from "../../parts/notices.tsx";
import { More, Table } from "../../parts/table.tsx";
import { useRemembered } from "../../place.ts";

const pageSize = 50;

export function ApprovalsPage({ live: { lanes, approvals, outage } }: { live: Live }): VNode {
  useTitle("Approvals");
  const [limit, setLimit] = useRemembered("approvals", pageSize);
  return (
    <>
      <header class="heading">
        <h1>Approvals</h1>
      </header>
      <FreezeNotices
        lanes={approvals.flatMap(({ app, deploys }) => deploys.map(({ target }) => ({ app, target })))}
      />
      {!lanes && !outage && <Loading />}
      {lanes && approvals.length === 0 && (
        <Empty title="Nothing waits for you">
          Your own requests, and those that others must answer, are among{" "}
          <a href="/?show=held">the held apps</a>.
        </Empty>
      )}
      {approvals.length > 0 && (
        <Table name="approvals" headings={["App", "Targets", "Revision", "Asked by", "When"]}>
          {approvals.slice(0, limit).map((request) => (
            <Row key={request.deploys[0]?.id} request={request} />
          ))}
        </Table>
      )}
      <More left={approvals.length - limit} onClick={() => setLimit(limit + 5 * pageSize)} />
    </>
  );
}

function Row({ request }: { request: ApprovalRequest }): VNode {
  const { app, deploys, rollout, step, waitingFor, createdAt } = request;
  const targets = someOf(deploys.map(({ target }) => target));
  return (
    <tr>
      <th scope="row">
        <a
          class="row-link"
          href={deployPath(deploys[0]?.id ?? "")}
          aria-label={`Review ${app} at ${targets}`}
        >
          {app} <span class="busy">Review</span>
        </a>
      </th>
      <td class="wide">
        {targets}{" "}
        {rollout && (
          <a class="tag plain" href={rolloutPath(rollout)}>
            Step {step}
          </a>
        )}
        <p class="why">Waiting for {waitingFor}</p>
      </td>
      <td>
        <Revision {...request} />
      </td>
      <td class="muted">{askedBy(request)}</td>
      <td class="muted when">
        <Ago time={createdAt} />
      </td>
    </tr>
  );
}
