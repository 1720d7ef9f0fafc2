import type { Cell, Column } from "../api/events";
import { CellText } from "../grid/Grid";
import { count, position } from "../lib/format";
import { Bar, Table } from "../ui/figures";

const mostBars = 200;

export function Bars({ columns, rows, x, ys }: { columns: Column[]; rows: Cell[][]; x: number; ys: number[] }) {
  const shown = rows.slice(0, mostBars);
  const valueIn = (row: Cell[], y: number) => position(row[y] ?? null) || 0;
  // Each column has its own scale, which always takes in zero.
  const scales = ys.map((y) => {
    const values = shown.map((row) => valueIn(row, y));
    const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
    return { y, name: columns[y]?.name ?? "", scale: (value: number) => (value - low) / (high - low || 1) };
  });
  return (
    <div class="bars">
      <Table
        label="Bar chart"
        headings={[` ${columns[x]?.name}`, ...scales.flatMap(({ name }) => [`>${name}`, `~${name} as a bar`])]}
      >
        {shown.map((row, i) => (
          <tr key={i}>
            <td class="value">
              <CellText cell={row[x]} />
            </td>
            {scales.map(({ y, scale }, j) => (
              <>
                <td class="number value">
                  <CellText cell={row[y]} />
                </td>
                <td class="wide">
                  <Bar from={scale(Math.min(0, valueIn(row, y)))} to={scale(Math.max(0, valueIn(row, y)))} tone={`series-${j}`} />
                </td>
              </>
            ))}
          </tr>
        ))}
      </Table>
      {rows.length > mostBars && (
        <p class="muted">
          Only the first {mostBars} of {count(rows.length)} rows have a bar.
        </p>
      )}
    </div>
  );
}
