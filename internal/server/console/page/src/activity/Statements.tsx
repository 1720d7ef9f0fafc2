import { useState } from "preact/hooks";
import { ask, literal, ownMark } from "../api/aside";
import { addToEditor } from "../editor/editor";
import { compact, count, duration, gist, percent } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { Code } from "../ui/Code";
import { Bar, Table } from "../ui/figures";
import { Select } from "../ui/Select";
import { Shown } from "../ui/states";

const orders = [
  ["total_exec_time", "Total time"],
  ["mean_exec_time", "Mean time"],
  ["calls", "Calls"],
  ["pages_read", "Pages read"],
] as const;

type Order = (typeof orders)[number][0];
type Row = Record<Order | "query" | "rows" | "pages_skipped", string>;

const costliest = (order: Order) => `
  SELECT query, calls, total_exec_time, mean_exec_time, rows, pages_read, pages_skipped FROM pg_stat_statements
  WHERE dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()) AND strpos(query, ${literal(ownMark)}) = 0
    AND queryid IS NOT NULL
  ORDER BY ${order} DESC LIMIT 25`;

export function Statements() {
  const [order, setOrder] = useState<Order>("total_exec_time");
  const loaded = useLoad((signal) => ask<Row>(costliest(order), signal), order, 5000);
  const most = Math.max(...(loaded.value ?? []).map((row) => Number(row[order])));
  return (
    <section>
      <div class="heading">
        <h2>
          Costly statements <small>in this database, since the server started</small>
        </h2>
        <Select label="By" value={order} choices={orders} onChange={setOrder} />
      </div>
      <Shown loaded={loaded}>
        {(rows) =>
          rows.length === 0 ? (
            <p class="blank">Nothing has run yet. Statements that differ only in their constants will count as one.</p>
          ) : (
            <Table
              label="Costly statements"
              headings={["Statement", "~Bar", ">Total", ">Mean", ">Calls", ">Rows", ">Pages read", ">Skipped"]}
            >
              {rows.map((row, i) => {
                const pages = Number(row.pages_read) + Number(row.pages_skipped);
                return (
                  <tr key={i}>
                    <td class="wide statement">
                      <button type="button" class="plain" title={row.query} onClick={() => addToEditor(row.query)}>
                        <Code sql={gist(row.query)} />
                      </button>
                    </td>
                    <td>
                      <Bar to={Number(row[order]) / most} />
                    </td>
                    <td class="number">{duration(row.total_exec_time)}</td>
                    <td class="number">{duration(row.mean_exec_time)}</td>
                    <td class="number">{count(row.calls)}</td>
                    <td class="number">{compact(row.rows)}</td>
                    <td class="number">{pages > 0 && compact(row.pages_read)}</td>
                    <td class="number">{pages > 0 && percent(Number(row.pages_skipped) / pages)}</td>
                  </tr>
                );
              })}
            </Table>
          )
        }
      </Shown>
    </section>
  );
}
