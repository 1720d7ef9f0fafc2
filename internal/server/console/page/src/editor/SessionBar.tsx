import { endSession, session, temporaryTables } from "../api/session";
import { plural } from "../lib/format";
import { isBusy, isOwnTransaction, runPiece } from "../result/run";

const Ending = ({ label }: { label: string }) => (
  <button type="button" class="small" disabled={isBusy.value} onClick={() => runPiece({ from: 0, text: label.toUpperCase() })}>
    {label}
  </button>
);

/** Shows what the next statement will inherit from those before it. */
export function SessionBar() {
  const { process, settings = {} } = session.value;
  const transaction = isOwnTransaction.value ? undefined : session.value.transaction;
  const changed = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
  const temporary = temporaryTables.value;
  if (!transaction && !changed.length && !temporary.length) return null;
  return (
    <div class={`session ${transaction ?? ""}`} role="group" aria-label="Session">
      <strong role="status" title={`Process ${process}`}>
        {transaction ? { open: "In a transaction", failed: "The transaction has failed" }[transaction] : "This session"}
      </strong>
      {changed.map((setting) => (
        <code key={setting} class="chip" title={setting}>
          {setting}
        </code>
      ))}
      {temporary.length > 0 && (
        <span class="chip" title={temporary.join(", ")}>
          {plural(temporary.length, "temporary table")}
        </span>
      )}
      <span class="gap" />
      {transaction === "open" && <Ending key="commit" label="Commit" />}
      {transaction ? (
        <Ending key="rollback" label="Rollback" />
      ) : (
        <button
          type="button"
          class="small"
          disabled={isBusy.value}
          title="Drop its settings and temporary tables"
          onClick={endSession}
        >
          Reset
        </button>
      )}
    </div>
  );
}
