import { ask } from "../api/aside";
import { duration, plural } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { Table } from "../ui/figures";
import { Shown } from "../ui/states";

type Row = Record<"subname" | "state", string> &
  Record<"copying" | "rows_copied" | "lag" | "latest_end_lsn" | "last_error" | "last_warning", string | null>;

const subscriptionsQuery = `
  SELECT subname, state, relid::regclass AS copying, rows_copied, 1000 * lag_seconds AS lag, latest_end_lsn, last_error, last_warning
  FROM pg_stat_subscription ORDER BY subname, subid, relid NULLS FIRST`;

const tones: Record<string, string> = { following: "good", failing: "bad", disabled: "muted" };

export function Subscriptions() {
  const loaded = useLoad((signal) => ask<Row>(subscriptionsQuery, signal), 0, 2000);
  return (
    <section>
      <h2>Subscriptions</h2>
      <Shown loaded={loaded}>
        {(rows) =>
          rows.length === 0 ? (
            <p class="blank">
              There are none. <code>CREATE SUBSCRIPTION</code> follows the tables of a PostgreSQL database, and its lag appears
              here.
            </p>
          ) : (
            <Table label="Subscriptions" headings={["Name", "State", ">Lag", "Position", "Remarks"]}>
              {rows.map((row, i) => (
                <tr key={i}>
                  <td>{row.copying ? <code class="muted">↳ {row.copying}</code> : row.subname}</td>
                  <td>
                    <span class={`dot ${tones[row.state] ?? "warn"}`}>{row.state}</span>
                  </td>
                  <td class="number">{row.lag && (Number(row.lag) < 1 ? "none" : duration(row.lag))}</td>
                  <td>
                    <code>{row.latest_end_lsn}</code>
                  </td>
                  <td class="wide prose">
                    {row.rows_copied && <p>{plural(row.rows_copied, "row")} copied</p>}
                    {row.last_error && <p class={row.state === "failing" ? "bad" : "muted"}>Last error: {row.last_error}</p>}
                    {row.last_warning && <p class="muted">Last warning: {row.last_warning}</p>}
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Shown>
    </section>
  );
}
