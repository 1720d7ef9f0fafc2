import type { Cell } from "../api/events";

export interface Place {
  row: number;
  column: number;
}

/** The rectangle between two cells. Keys move its head. */
export interface Selection {
  anchor: Place;
  head: Place;
}

const extent = ({ anchor, head }: Selection, axis: keyof Place) =>
  [Math.min(anchor[axis], head[axis]), Math.max(anchor[axis], head[axis]) + 1] as const;

export const spans = (selection: Selection, place: Place) =>
  (["row", "column"] as const).every((axis) => {
    const [from, to] = extent(selection, axis);
    return from <= place[axis] && place[axis] < to;
  });

export const selectedIn = (selection: Selection, rows: Cell[][]) =>
  rows.slice(...extent(selection, "row")).map((row) => row.slice(...extent(selection, "column")));

/** Returns where a key leads, as in ARIA's pattern for grids, or undefined if it is not one that moves. */
export function moved(event: KeyboardEvent, from: Place | undefined, last: Place, pageRows: number): Place | undefined {
  const isFar = event.ctrlKey || event.metaKey;
  const [step, corner] = isFar ? [Infinity, Infinity] : [1, 0];
  const steps: Record<string, [down: number, right: number]> = {
    ArrowUp: [-step, 0],
    ArrowDown: [step, 0],
    ArrowLeft: [0, -step],
    ArrowRight: [0, step],
    PageUp: [-pageRows, 0],
    PageDown: [pageRows, 0],
    Home: [-corner, -Infinity],
    End: [corner, Infinity],
  };
  const by = steps[event.key];
  if (!by) return undefined;
  if (!from && !isFar) return { row: 0, column: 0 };
  const within = (n: number, most: number) => Math.max(0, Math.min(most, n));
  return { row: within((from?.row ?? 0) + by[0], last.row), column: within((from?.column ?? 0) + by[1], last.column) };
}
