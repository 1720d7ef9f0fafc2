import { useEffect, useRef } from "preact/hooks";
import { shortType } from "../schema/branches";
import { IconButton } from "../ui/Icon";
import { ColumnStatistics } from "./ColumnStatistics";
import { inspect, inspected, keyOf, type Subject } from "./subject";
import { TableOverview } from "./TableOverview";

function Panel({ subject }: { subject: Subject }) {
  const { table, column, path } = subject;
  const element = useRef<HTMLElement>(null);
  const key = keyOf(subject);
  // In a narrow window the tree has just closed, and taken the focus with it.
  useEffect(() => {
    if (key && !(document.activeElement as HTMLElement | null)?.offsetParent) element.current?.focus();
  }, [key]);
  return (
    <aside
      ref={element}
      class="inspector"
      aria-label="Statistics"
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && inspect(undefined)}
    >
      <div class="toolbar">
        <h2>
          {[table.name, column?.name].filter(Boolean).join(".")}
          {path && <code> {path}</code>}
        </h2>
        <span class="muted gap">{path ? "" : column ? shortType(column.type) : table.kind}</span>
        <IconButton icon="close" label="Close" onClick={() => inspect(undefined)} />
      </div>
      <div class="inspector-body" key={key} tabIndex={0}>
        {column ? <ColumnStatistics subject={subject} /> : <TableOverview subject={subject} />}
      </div>
    </aside>
  );
}

export const Inspector = () => (inspected.value ? <Panel subject={inspected.value} /> : null);
