// Decides what a result can be drawn as, and arranges its values for that.
import type { Cell, Column } from "../api/events";
import { position } from "../lib/format";

export type Kind = "Line" | "Bar" | "Scatter";

/** Columns are given by their positions. */
export interface Choice {
  kind: Kind;
  x: number;
  /** `none` draws every other column of numbers. */
  y: number;
  /** Each value of this column is a series, unless it is `none`. */
  split: number;
}

export const none = -1;
export const mostSeries = 8;

export const isNumeric = ({ category, type }: Column) => category === "N" && !type.startsWith("reg");
export const isMoment = ({ type }: Column) => /^(date|timestamp[^[]*)$/.test(type);

export function suggest(columns: Column[], rows: Cell[][]): Choice {
  const moment = columns.findIndex(isMoment);
  const label = columns.findIndex((column) => !isNumeric(column) && !isMoment(column));
  const x = moment >= 0 ? moment : Math.max(0, label);
  const y = columns.findLastIndex((column, i) => isNumeric(column) && i !== x);
  if (moment < 0 && (label >= 0 || y < 0)) return { kind: "Bar", x, y, split: none };
  const split = label >= 0 && new Set(rows.map((row) => row[label])).size <= mostSeries ? label : none;
  const isFunction = new Set(rows.map((row) => `${row[x]} ${row[split]}`)).size === rows.length;
  return { kind: isFunction ? "Line" : "Scatter", x, y, split };
}

export const valueColumns = (columns: Column[], { x, y }: Choice) => {
  const others = columns.flatMap((column, i) => (isNumeric(column) && i !== x ? [i] : []));
  return y !== none ? [y] : others.length ? others.slice(0, mostSeries) : [x];
};

export interface Series {
  label: string;
  values: (number | null)[];
}

/** Sorts the rows along x, less those that have no place on it. It also says how many series were left out. */
export function arrange(columns: Column[], rows: Cell[][], choice: Choice): { xs: number[]; series: Series[]; omitted: number } {
  const placed = rows
    .map((row) => ({ row, x: position(row[choice.x] ?? null) }))
    .filter(({ x }) => Number.isFinite(x))
    .toSorted((a, b) => a.x - b.x);
  const value = (cell: Cell | undefined) => (Number.isFinite(position(cell ?? null)) ? Number(cell) : null);
  const ys = valueColumns(columns, choice);
  if (choice.split === none) {
    const series = ys.map((y) => ({ label: columns[y]?.name ?? "", values: placed.map(({ row }) => value(row[y])) }));
    return { xs: placed.map(({ x }) => x), series, omitted: 0 };
  }
  const groups = [...new Set(placed.map(({ row }) => row[choice.split]))].toSorted();
  const xs: number[] = [];
  const series = new Map(
    groups.slice(0, mostSeries).map((group): [Cell | undefined, Series] => [group, { label: group ?? "NULL", values: [] }]),
  );
  for (const { row, x } of placed) {
    const values = series.get(row[choice.split])?.values;
    if (!values) continue;
    // Series share a point of the axis, so that the legend shows them all at once.
    if (xs.at(-1) !== x || values.at(-1) !== null) {
      xs.push(x);
      for (const each of series.values()) each.values.push(null);
    }
    values[xs.length - 1] = value(row[ys[0] ?? 0]);
  }
  return { xs, series: [...series.values()], omitted: groups.length - series.size };
}
