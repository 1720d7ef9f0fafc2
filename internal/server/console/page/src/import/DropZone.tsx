import { useEffect, useState } from "preact/hooks";
import { Icon } from "../ui/Icon";
import { chosenFiles } from "./files";
import { ImportDialog } from "./ImportDialog";

const picker = "file-picker";

export const ChooseFiles = ({ label, class: kind }: { label: string; class?: string }) => (
  <button type="button" class={kind} aria-label={label} onClick={() => document.getElementById(picker)?.click()}>
    <Icon name="upload" /> <span>{label}</span>
  </button>
);

function choose(files: FileList | null | undefined) {
  if (files?.length && !chosenFiles.value) chosenFiles.value = [...files];
}

/** Takes the files that are dropped anywhere on the page, or chosen. */
export function DropZone() {
  const [depth, setDepth] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    // Capturing keeps the editor from taking a file for text.
    const on = (name: "dragenter" | "dragleave" | "dragover" | "drop", act?: (event: DragEvent) => void) =>
      addEventListener(
        name,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          event.stopPropagation();
          act?.(event);
        },
        { capture: true, signal: stop.signal },
      );
    on("dragenter", () => setDepth((n) => n + 1));
    on("dragleave", () => setDepth((n) => Math.max(0, n - 1)));
    on("dragover");
    on("drop", (event) => (setDepth(0), choose(event.dataTransfer?.files)));
    return () => stop.abort();
  }, []);
  return (
    <>
      <input
        id={picker}
        type="file"
        multiple
        hidden
        aria-label="Files to import"
        onChange={({ currentTarget }) => (choose(currentTarget.files), (currentTarget.value = ""))}
      />
      {depth > 0 && !chosenFiles.value && (
        <div class="drop">
          <Icon name="upload" />
          <strong>Drop to import</strong>
          <p>CSV, TSV, JSON, xlsx or Parquet, compressed or not</p>
        </div>
      )}
      {chosenFiles.value && <ImportDialog files={chosenFiles.value} onClose={() => (chosenFiles.value = undefined)} />}
    </>
  );
}
