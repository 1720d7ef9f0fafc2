import { useState } from "preact/hooks";
import { CellText } from "../grid/Grid";
import { count, percent, plural, portion } from "../lib/format";
import { Bar, Table } from "../ui/figures";
import type { FrequentItem } from "./queries";

const fewItems = 10;

export function FrequentValues({ items, rows, maxError }: { items: FrequentItem[]; rows: number; maxError: number }) {
  const [showsAll, setShowsAll] = useState(false);
  const most = Math.max(1, ...items.map(({ upper_bound }) => Number(upper_bound)));
  const isExact = items.every(({ lower_bound, upper_bound }) => lower_bound === upper_bound);
  if (most === 1 && items.length > fewItems) {
    return (
      <section>
        <h3>Frequent values</h3>
        <p class="muted">No value is in more than one row.</p>
      </section>
    );
  }
  return (
    <section>
      <h3>
        Frequent values{" "}
        {items.length > 0 && (
          <small>{isExact ? "exact counts: the bounds meet" : "each count is proven to lie in its bounds"}</small>
        )}
      </h3>
      {items.length === 0 ? (
        <p class="muted">
          {maxError > 0 ? `No value stands out: none is in more than ${plural(2 * maxError, "row")}.` : "There are none."}
        </p>
      ) : (
        <Table label="Frequent values" headings={["Value", "~Bar", isExact ? ">Rows" : ">Rows", ">Share"]}>
          {items.slice(0, showsAll ? undefined : fewItems).map(({ value, estimate, lower_bound: low, upper_bound: high }, i) => (
            <tr key={i}>
              <td class="value" title={value}>
                {value === "" ? <i class="null">empty</i> : <CellText cell={value} />}
              </td>
              <td class="wide">
                <Bar to={Number(low) / most}>
                  {low !== high && (
                    <i
                      class="doubt"
                      style={{ left: portion(Number(low) / most), width: portion((Number(high) - Number(low)) / most) }}
                    />
                  )}
                </Bar>
              </td>
              <td class="number" title={`Estimate: ${count(estimate)}`}>
                {low === high ? count(low) : `${count(low)} – ${count(high)}`}
              </td>
              <td class="number muted">{percent(Number(estimate) / rows)}</td>
            </tr>
          ))}
        </Table>
      )}
      {!showsAll && items.length > fewItems && (
        <button type="button" class="link" onClick={() => setShowsAll(true)}>
          Show the top {items.length}
        </button>
      )}
    </section>
  );
}
