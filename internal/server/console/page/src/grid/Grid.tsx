import { useId, useMemo, useRef, useState } from "preact/hooks";
import type { Cell, Column } from "../api/events";
import { px } from "../lib/format";
import { useSize } from "../lib/useSize";
import { shortType } from "../schema/branches";
import { drag } from "../ui/Splitter";
import { edgesOf, gutterFor, headerHeight, range, rowHeight, widthsFor } from "./layout";
import { moved, selectedIn, spans, type Place, type Selection } from "./selection";
import { tabSeparated } from "./text";
import { ValueDialog } from "./ValueDialog";

interface Props {
  label: string;
  columns: Column[];
  /** It may have grown since the last render. */
  rows: Cell[][];
  isComplete: boolean;
}

const spareRows = 8;
const mostCharacters = 300;

export const CellText = ({ cell }: { cell: Cell | undefined }) =>
  cell === null ? <i class="null">NULL</i> : <>{cell?.slice(0, mostCharacters).replace(/\r?\n/g, "↵")}</>;

/** Draws only the rows and columns that are in view. */
export function Grid({ label, columns, rows, isComplete }: Props) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const size = useSize(scroller);
  const [scroll, setScroll] = useState({ top: 0, left: 0 });
  const [resized, setResized] = useState<Record<number, number>>({});
  const [selection, setSelection] = useState<Selection | undefined>(undefined);
  const [opened, setOpened] = useState<Place | undefined>(undefined);
  const count = rows.length;
  const measured = useMemo(() => widthsFor(columns, rows.slice(0, count)), [columns, rows, count]);
  const widths = measured.map((width, i) => resized[i] ?? width);
  const gutter = gutterFor(count);
  const edges = edgesOf(widths, gutter);
  const edge = (column: number) => edges[column] ?? 0;

  const firstRow = Math.max(0, Math.floor(scroll.top / rowHeight) - spareRows);
  const shownRows = range(firstRow, Math.min(count, Math.ceil((scroll.top + size.height) / rowHeight) + spareRows));
  const shownColumns = range(0, columns.length).filter(
    (i) => edge(i + 1) > scroll.left - size.width && edge(i) < scroll.left + 2 * size.width,
  );
  const place = (i: number) => ({ left: px(edge(i)), width: px(edge(i + 1) - edge(i)) });
  const isNumber = (i: number) => columns[i]?.category === "N";
  const head = selection?.head;

  function select(to: Place, extend: boolean) {
    setSelection({ anchor: extend && selection ? selection.anchor : to, head: to });
  }

  function reveal({ row, column }: Place) {
    const left = Math.min(edge(column) - gutter, Math.max(scroll.left, edge(column + 1) - size.width));
    const top = Math.min(row * rowHeight, Math.max(scroll.top, (row + 1) * rowHeight + headerHeight - size.height));
    scroller.current?.scrollTo({ left, top });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!count || !columns.length) return;
    const last = { row: count - 1, column: columns.length - 1 };
    const to = moved(event, head, last, Math.floor((size.height - headerHeight) / rowHeight));
    const isCommand = event.ctrlKey || event.metaKey;
    if (to) {
      select(to, event.shiftKey);
      reveal(to);
    } else if (event.key === "Enter" && !isCommand) setOpened(head);
    else if (isCommand && event.key === "a") setSelection({ anchor: last, head: { row: 0, column: 0 } });
    else if (isCommand && event.key === "c" && selection) copy(selection);
    else return;
    event.preventDefault();
  }

  function copy(chosen: Selection) {
    const cells = selectedIn(chosen, rows);
    const isWhole = count > 1 && cells.length === count && cells[0]?.length === columns.length;
    const isOne = cells.length === 1 && cells[0]?.length === 1;
    void navigator.clipboard.writeText(
      isOne ? (cells[0]?.[0] ?? "") : tabSeparated(isWhole ? [columns.map(({ name }) => name), ...cells] : cells),
    );
  }

  const openedColumn = opened && columns[opened.column];
  return (
    <>
      <div
        ref={scroller}
        class="grid"
        role="grid"
        tabIndex={0}
        aria-label={label}
        aria-readonly
        aria-multiselectable
        aria-rowcount={count + 1}
        aria-colcount={columns.length}
        aria-activedescendant={head && shownRows.includes(head.row) && shownColumns.includes(head.column) ? id : undefined}
        onScroll={({ currentTarget }) => setScroll({ top: currentTarget.scrollTop, left: currentTarget.scrollLeft })}
        onKeyDown={onKeyDown}
      >
        <div role="rowgroup" style={{ width: px(edge(columns.length)), height: px(headerHeight + count * rowHeight) }}>
          <div role="row" class="head" aria-rowindex={1}>
            <div class="gutter" aria-hidden="true" style={{ width: px(gutter) }} />
            {shownColumns.map((i) => (
              <div key={i} role="columnheader" aria-colindex={i + 1} class={isNumber(i) ? "number" : undefined} style={place(i)}>
                <b title={columns[i]?.name}>{columns[i]?.name}</b>
                <small>{shortType(columns[i]?.type ?? "")}</small>
                <span
                  class="handle"
                  onPointerDown={(event) =>
                    drag(event, (right) => setResized({ ...resized, [i]: Math.max(48, (widths[i] ?? 0) + right) }))
                  }
                />
              </div>
            ))}
          </div>
          {shownRows.map((row) => (
            <div key={row} role="row" aria-rowindex={row + 2} style={{ top: px(headerHeight + row * rowHeight) }}>
              <div class="gutter" aria-hidden="true" data-row={row + 1} style={{ width: px(gutter) }} />
              {shownColumns.map((column) => (
                <div
                  key={column}
                  id={head?.row === row && head.column === column ? id : undefined}
                  role="gridcell"
                  aria-colindex={column + 1}
                  aria-selected={Boolean(selection && spans(selection, { row, column }))}
                  class={isNumber(column) ? "number" : undefined}
                  style={place(column)}
                  onMouseDown={(event) => select({ row, column }, event.shiftKey)}
                  onMouseEnter={(event) => event.buttons === 1 && selection && select({ row, column }, true)}
                  onDblClick={() => setOpened({ row, column })}
                >
                  <CellText cell={rows[row]?.[column]} />
                </div>
              ))}
            </div>
          ))}
        </div>
      </div>
      {isComplete && !count && <p class="no-rows">No rows</p>}
      {openedColumn && (
        <ValueDialog
          column={openedColumn}
          cell={rows[opened.row]?.[opened.column] ?? null}
          onClose={() => setOpened(undefined)}
        />
      )}
    </>
  );
}
