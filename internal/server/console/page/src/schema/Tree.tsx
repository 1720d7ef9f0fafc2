import { useState } from "preact/hooks";
import { ChooseFiles } from "../import/DropZone";
import { plural, px } from "../lib/format";
import { runInEditor } from "../result/run";
import { inspect, inspected, keyOf } from "../statistics/subject";
import { Icon } from "../ui/Icon";
import { Empty, Note, Shown } from "../ui/states";
import { branches, setOpen, type Branch } from "./branches";
import { catalogProblem, firstRowsOf, isCatalogCapped, loadCatalog, relations } from "./catalog";

/** In pixels, for each level. A column's name starts below its table's. */
const indents = [4, 16, 38, 50];

function activate(branch: Branch) {
  const isShown = branch.subject && inspected.value && keyOf(branch.subject) === keyOf(inspected.value);
  if (branch.subject) inspect(branch.subject);
  // A column that is open stays so when it is chosen anew.
  if (branch.isOpen !== undefined) setOpen(branch, !branch.isOpen || Boolean(branch.subject && !isShown));
}

/** Acts on a key as ARIA's pattern for trees says. It returns the row to move to, or undefined for a key that is not the tree's. */
function press(key: string, rows: Branch[], at: number): number | undefined {
  const branch = rows[at];
  if (!branch) return undefined;
  if (key === "Enter" || key === " ") activate(branch);
  else if (key === "ArrowRight" && branch.isOpen === false) setOpen(branch, true);
  else if (key === "ArrowLeft" && branch.isOpen) setOpen(branch, false);
  else {
    const parent = rows.findLastIndex((other, i) => i < at && other.level < branch.level);
    const child = branch.isOpen ? at + 1 : at;
    return { ArrowDown: at + 1, ArrowUp: at - 1, ArrowLeft: parent, ArrowRight: child, Home: 0, End: rows.length - 1 }[key];
  }
  return at;
}

function Rows({ rows }: { rows: Branch[] }) {
  const [focused, setFocused] = useState("");
  const at = Math.max(
    0,
    rows.findIndex(({ key }) => key === focused),
  );
  const chosen = inspected.value && keyOf(inspected.value);
  function onKeyDown(event: KeyboardEvent) {
    const next = press(event.key, rows, at);
    if (next === undefined) return;
    event.preventDefault();
    ((event.currentTarget as HTMLElement).children[next] as HTMLElement | undefined)?.focus();
  }
  return (
    <div class="tree" role="tree" aria-label="Tables" onKeyDown={onKeyDown}>
      {rows.map((branch, i) => {
        const { key, level, label, aside, icon, style, isOpen, subject, table } = branch;
        return (
          <div
            key={key}
            role="treeitem"
            class={style}
            style={{ paddingLeft: px(indents[level - 1] ?? 0) }}
            aria-level={level}
            aria-expanded={isOpen}
            aria-selected={Boolean(subject && keyOf(subject) === chosen)}
            tabIndex={i === at ? 0 : -1}
            onFocus={() => setFocused(key)}
            onClick={() => activate(branch)}
          >
            {isOpen === undefined ? !icon && <span class="icon" /> : <Icon name="chevron" />}
            {icon && <Icon name={icon} />}
            <span class="label" title={label}>
              {label}
            </span>
            <small>{aside}</small>
            {table && (
              // The keyboard reaches the same through the table's overview.
              <span
                class="peek"
                aria-hidden="true"
                title="Query its first rows"
                onClick={(event) => (event.stopPropagation(), runInEditor(firstRowsOf(table)))}
              >
                <Icon name="play" />
              </span>
            )}
          </div>
        );
      })}
    </div>
  );
}

export function Tree({ filter }: { filter: string }) {
  const all = relations.value;
  const rows = [...branches(all ?? [], filter)];
  return (
    <Shown loaded={{ value: all, problem: catalogProblem.value, reload: loadCatalog }}>
      {(tables) => (
        <>
          {isCatalogCapped.value && (
            <Note warns>
              There are too many tables to list. Only the first {plural(tables.length, "table")} can be found here.
            </Note>
          )}
          {!filter && tables.every((table) => table.isSystem) && (
            <Empty icon="table" title="No tables yet">
              <p>Create one in the editor, or drop a file on this page.</p>
              <ChooseFiles label="Choose a file" />
            </Empty>
          )}
          {rows.length ? <Rows rows={rows} /> : filter && <Empty icon="search" title="No table or column matches" />}
        </>
      )}
    </Shown>
  );
}
