import { useMemo, useState } from "preact/hooks";
import type { Cell, Column } from "../api/events";
import { Select } from "../ui/Select";
import { Empty } from "../ui/states";
import { Bars } from "./Bars";
import { Plot } from "./Plot";
import { arrange, isMoment, isNumeric, mostSeries, none, suggest, valueColumns, type Choice, type Kind } from "./series";

const kinds: Kind[] = ["Line", "Bar", "Scatter"];

interface Props {
  columns: Column[];
  /** It may have grown since the last render. */
  rows: Cell[][];
}

function Points({ columns, rows, choice: { kind, x, y, split } }: Props & { choice: Choice }) {
  const count = rows.length;
  const { xs, series, omitted } = useMemo(
    () => arrange(columns, rows.slice(0, count), { kind, x, y, split }),
    [columns, rows, count, kind, x, y, split],
  );
  const axis = columns[x];
  if (!axis || !xs.length) {
    return (
      <Empty icon="chart" title="Nothing can be placed along X">
        <p>Choose a column of numbers or dates, or a bar chart.</p>
      </Empty>
    );
  }
  return (
    <>
      <Plot xLabel={axis.name} isTime={isMoment(axis)} isScatter={kind === "Scatter"} xs={xs} series={series} />
      {omitted > 0 && (
        <p class="muted">
          Only the first {mostSeries} of {mostSeries + omitted} series are drawn.
        </p>
      )}
    </>
  );
}

export function Chart({ columns, rows }: Props) {
  const [chosen, setChosen] = useState<Choice | undefined>(undefined);
  if (!columns.some(isNumeric) || !rows.length) {
    return (
      <Empty icon="chart" title="Nothing to draw">
        <p>A chart needs rows with a column of numbers, such as a count for each day.</p>
      </Empty>
    );
  }
  const choice = chosen ?? suggest(columns, rows);
  const change = (part: Partial<Choice>) => setChosen({ ...choice, ...part });
  const named = (test: (column: Column) => boolean) =>
    columns.flatMap((column, i) => (test(column) ? [[i, column.name] as const] : []));
  return (
    <div class="chart">
      <div class="controls">
        <Select
          label="Type"
          value={choice.kind}
          choices={kinds.map((kind) => [kind, kind])}
          onChange={(kind) => change({ kind })}
        />
        <Select label="X" value={choice.x} choices={named(() => true)} onChange={(x) => change({ x })} />
        <Select
          label="Y"
          value={choice.y}
          choices={[...named(isNumeric), [none, "All numbers"]]}
          onChange={(y) => change({ y })}
        />
        {choice.kind !== "Bar" && (
          <Select
            label="Series"
            value={choice.split}
            choices={[[none, "One"], ...named((column) => !isMoment(column))]}
            onChange={(split) => change({ split })}
          />
        )}
      </div>
      {choice.kind === "Bar" ? (
        <Bars columns={columns} rows={rows} x={choice.x} ys={valueColumns(columns, choice)} />
      ) : (
        <Points columns={columns} rows={rows} choice={choice} />
      )}
    </div>
  );
}
