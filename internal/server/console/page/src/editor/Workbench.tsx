import { useLayoutEffect, useRef } from "preact/hooks";
import { count } from "../lib/format";
import { Results } from "../result/Results";
import { analyzes, cancel, explain, isBusy, rowLimit, rowLimits, runPiece } from "../result/run";
import { Icon } from "../ui/Icon";
import { Select } from "../ui/Select";
import { Splitter } from "../ui/Splitter";
import { createEditor, editor, hasSelection } from "./editor";
import { modifier } from "./keys";
import { SessionBar } from "./SessionBar";
import { currentStatement, selectionOrAll } from "./statements";

const runSelection = () => editor && void runPiece(selectionOrAll(editor.state));
const runStatement = () => editor && void runPiece(currentStatement(editor.state));
const explainStatement = () => editor && void explain(currentStatement(editor.state));

const actions = {
  "Mod-Enter": runSelection,
  "Ctrl-Enter": runSelection,
  "Shift-Mod-Enter": runStatement,
  "Mod-e": explainStatement,
};

function Editor() {
  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const keys = Object.entries(actions).map(([key, act]) => ({ key, run: () => (act(), true) }));
    const view = host.current && createEditor(host.current, keys);
    view?.focus();
    return () => view?.destroy();
  }, []);
  return <div class="editor" ref={host} />;
}

const Toolbar = () => (
  <div class="toolbar">
    {isBusy.value ? (
      <button type="button" class="danger run" onClick={cancel}>
        <Icon name="stop" /> Cancel
      </button>
    ) : (
      <button type="button" class="primary run" title={`${modifier}+Enter`} onClick={runSelection}>
        <Icon name="play" /> {hasSelection.value ? "Run selection" : "Run"}
      </button>
    )}
    <button
      type="button"
      disabled={isBusy.value}
      title={`Draw the plan of the statement at the cursor (${modifier}+E)`}
      onClick={explainStatement}
    >
      <Icon name="plan" /> Explain
    </button>
    <label class="check" title="Explain also runs the statement, to measure it, and then rolls back what it changed">
      <input type="checkbox" checked={analyzes.value} onChange={(event) => (analyzes.value = event.currentTarget.checked)} />{" "}
      Analyze
    </label>
    <span class="gap" />
    <Select
      label="Show up to"
      value={rowLimit.value}
      choices={rowLimits.map((n) => [n, `${count(n)} rows`])}
      onChange={(n) => (rowLimit.value = n)}
    />
  </div>
);

function runFromAnywhere(event: KeyboardEvent) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
  event.preventDefault();
  (event.shiftKey ? runStatement : runSelection)();
}

export const Workbench = ({ hidden }: { hidden: boolean }) => (
  <div class="workbench" hidden={hidden} onKeyDown={runFromAnywhere}>
    <Toolbar />
    <Editor />
    <SessionBar />
    <Splitter name="editor-height" label="Height of the editor" orientation="horizontal" initial={200} least={60} most={900} />
    <Results />
  </div>
);
