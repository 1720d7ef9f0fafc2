import { useState } from "preact/hooks";
import type { Cell, Column } from "../api/events";
import { plural } from "../lib/format";
import { Dialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { indentJSON } from "./text";

/** Laying out more than this would freeze the page. */
const mostCharacters = 200_000;

export function ValueDialog({ column, cell, onClose }: { column: Column; cell: Cell; onClose: () => void }) {
  const [isCopied, setCopied] = useState(false);
  const start = cell?.slice(0, mostCharacters) ?? "";
  const isCut = start.length < (cell?.length ?? 0);
  return (
    <Dialog title={column.name} class="value" onClose={onClose}>
      <pre class="text" tabIndex={0}>
        {cell === null ? <i class="null">NULL</i> : /^jsonb?$/.test(column.type) && !isCut ? indentJSON(start) : start}
      </pre>
      <div class="dialog-foot">
        <span class="muted gap">
          {column.type}
          {cell === "" && " · the empty string"}
          {isCut && ` · only the first ${plural(mostCharacters, "character")} are shown`}
        </span>
        <button
          type="button"
          disabled={cell === null}
          onClick={() => navigator.clipboard.writeText(cell ?? "").then(() => setCopied(true))}
        >
          <Icon name={isCopied ? "check" : "copy"} /> {isCopied ? "Copied" : "Copy"}
        </button>
      </div>
    </Dialog>
  );
}
