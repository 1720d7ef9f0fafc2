import { useState } from "preact/hooks";
import { ask } from "../api/aside";
import { reportOf, type Report } from "../api/events";
import { session } from "../api/session";
import { duration, gist, percent } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { Code } from "../ui/Code";
import { Bar, Table } from "../ui/figures";
import { Problem, Shown } from "../ui/states";

type Row = Record<"pid" | "usename" | "datname" | "application_name" | "query" | "blockers", string> &
  Record<"state" | "elapsed" | "phase" | "share", string | null>;

const sessionsQuery = `
  SELECT a.pid, usename, a.datname, application_name, state, query, array_to_string(pg_blocking_pids(a.pid), ', ') AS blockers,
    1000 * extract(epoch FROM clock_timestamp() - CASE state WHEN 'active' THEN query_start ELSE state_change END) AS elapsed, phase, share
  FROM pg_stat_activity a LEFT JOIN (
    SELECT DISTINCT ON (pid) * FROM (
      SELECT pid, to_char(tuples_processed, 'FM999,999,999,999,990') || ' rows copied' AS phase, bytes_processed::float8 / nullif(bytes_total, 0) AS share FROM pg_stat_progress_copy
      UNION ALL SELECT pid, phase, heap_blks_vacuumed::float8 / nullif(heap_blks_total, 0) FROM pg_stat_progress_vacuum
      UNION ALL SELECT pid, phase, sample_blks_scanned::float8 / nullif(sample_blks_total, 0) FROM pg_stat_progress_analyze
      UNION ALL SELECT pid, phase, NULL FROM pg_stat_progress_create_index
      UNION ALL SELECT pid, phase, backup_streamed::float8 / nullif(backup_total, 0) FROM pg_stat_progress_basebackup) tasks) p USING (pid)
  WHERE a.pid <> pg_backend_pid() ORDER BY state = 'active' DESC NULLS LAST, state = 'idle', elapsed DESC`;

function State({ row: { state, blockers, phase, share } }: { row: Row }) {
  if (blockers) return <span class="dot warn">waits for {blockers}</span>;
  if (state !== "active")
    return <span class={state?.includes("transaction") ? "dot warn" : "dot muted"}>{state ?? "hidden"}</span>;
  return (
    <>
      <span class="dot good">
        {phase ?? "running"} {share && percent(Number(share))}
      </span>
      {share && <Bar to={Number(share)} tone="track" />}
    </>
  );
}

/** Ending a session rolls back its work, so it takes a second click. */
function Actions({ row, signal }: { row: Row; signal: (name: string) => void }) {
  const [isAsking, setAsking] = useState(false);
  return (
    <td class="actions">
      {row.state === "active" && (
        <button
          key="cancel"
          type="button"
          class="small"
          aria-label={`Cancel the statement of process ${row.pid}`}
          onClick={() => signal("pg_cancel_backend")}
        >
          Cancel
        </button>
      )}
      {row.state && (
        <button
          key="end"
          type="button"
          class={isAsking ? "small danger" : "small quiet"}
          aria-label={`${isAsking ? "Confirm: end" : "End"} the session of process ${row.pid}`}
          onBlur={() => setAsking(false)}
          onClick={() => (isAsking ? signal("pg_terminate_backend") : setAsking(true))}
        >
          {isAsking ? "Confirm" : "End"}
        </button>
      )}
    </td>
  );
}

export function Sessions() {
  const loaded = useLoad((signal) => ask<Row>(sessionsQuery, signal), 0, 1000);
  const [problem, setProblem] = useState<Report | undefined>(undefined);
  const running = loaded.value?.filter(({ state }) => state === "active").length;
  const own = String(session.value.process);
  async function signal(pid: string, name: string) {
    setProblem(await ask(`SELECT ${name}(${Number(pid)})`).then(() => undefined, reportOf));
    loaded.reload();
  }
  return (
    <section>
      <h2>
        Sessions{" "}
        {loaded.value && (
          <small>
            {running} running, {loaded.value.length} open
          </small>
        )}
      </h2>
      {problem && <Problem report={problem} />}
      <Shown loaded={loaded}>
        {(rows) =>
          rows.length === 0 ? (
            <p class="blank">No session is open. Those of every client appear here, with what they are running.</p>
          ) : (
            <Table label="Sessions" headings={[">Process", "Who", "State", ">For", "Statement", "~Actions"]}>
              {rows.map((row) => (
                <tr key={row.pid}>
                  <td class="number">{row.pid}</td>
                  <td>
                    {row.usename} <span class="muted">on {row.datname}</span>
                    <small>{row.pid === own ? "this tab" : row.application_name}</small>
                  </td>
                  <td>
                    <State row={row} />
                  </td>
                  <td class="number">{row.elapsed && duration(row.elapsed)}</td>
                  <td class="wide statement" title={row.query}>
                    <Code sql={gist(row.query)} />
                  </td>
                  <Actions row={row} signal={(name) => signal(row.pid, name)} />
                </tr>
              ))}
            </Table>
          )
        }
      </Shown>
    </section>
  );
}
