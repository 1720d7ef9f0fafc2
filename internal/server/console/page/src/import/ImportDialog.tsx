import type { Progress } from "../api/events";
import { bytes, duration, percent, plural } from "../lib/format";
import { runInEditor } from "../result/run";
import { Code } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { Bar } from "../ui/figures";
import { Empty, Note, Problem, Waiting } from "../ui/states";
import { Columns } from "./Columns";
import { Options } from "./Options";
import { useImport } from "./useImport";

const verbs = { upload: "Uploading", preview: "Reading every value", load: "Loading" };

const Step = ({ step, progress }: { step: keyof typeof verbs; progress?: Progress }) => (
  <>
    <Waiting>
      {progress?.task.startsWith("reading") ? verbs.preview : verbs[step]}…{" "}
      {progress?.total ? percent(Math.round((100 * progress.done) / progress.total) / 100) : ""}
    </Waiting>
    {progress && <Bar to={progress.done / progress.total} tone="track" />}
  </>
);

const Notes = ({ notes }: { notes: string[] }) => (
  <Note>
    {notes.map((note) => (
      <p key={note}>{note}</p>
    ))}
  </Note>
);

export function ImportDialog({ files, onClose }: { files: File[]; onClose: () => void }) {
  const { step, progress, preview, known, notes, problem, loaded, isUploaded, choices, setChoices, load } = useImport(files);
  const title = `Import ${files.length === 1 ? files[0]?.name : plural(files.length, "file")}`;
  const field = (label: string, name: "table" | "sortBy" | "partitionBy", example?: string) => (
    <label class="field">
      {label}
      <input
        value={choices[name]}
        placeholder={example}
        spellcheck={false}
        onInput={(event) => setChoices({ ...choices, [name]: event.currentTarget.value })}
      />
    </label>
  );
  if (loaded && preview) {
    return (
      <Dialog key="done" title={title} class="import done" onClose={onClose}>
        <div class="dialog-body">
          <div role="status">
            <Empty icon="check" title={`Loaded ${plural(loaded.tag.replace("COPY ", ""), "row")} into ${preview.table}`}>
              <p>That took {duration(loaded.milliseconds)}. Its statistics are ready.</p>
            </Empty>
          </div>
          {notes.length > 0 && <Notes notes={notes} />}
        </div>
        <div class="dialog-foot">
          <span class="gap" />
          <button type="button" onClick={onClose}>
            Done
          </button>
          <button
            type="button"
            class="primary"
            autofocus
            onClick={() => (onClose(), runInEditor(`SELECT * FROM ${preview.table} LIMIT 100;`))}
          >
            Query it
          </button>
        </div>
      </Dialog>
    );
  }
  const isSound = preview && !problem;
  return (
    <Dialog title={title} class="import" onClose={onClose}>
      <fieldset class="dialog-body" disabled={step === "load"}>
        {isUploaded && (
          <div class="fields">
            {field("Table", "table")}
            {(!preview?.exists || choices.sortBy) && field("Sort by", "sortBy", "columns, if any")}
            {(!preview?.exists || choices.partitionBy) &&
              field("Partition by", "partitionBy", "columns or an expression, if any")}
          </div>
        )}
        {problem && <Problem report={problem} />}
        {isSound && preview.exists && (
          <Note icon="alert" warns>
            This table exists, and the rows will be added to it. Give another name to make a new one.
          </Note>
        )}
        {notes.length > 0 && <Notes notes={notes} />}
        {isUploaded && (
          <Options
            messages={[problem?.message ?? "", ...notes]}
            values={choices.options}
            onChange={(options) => setChoices({ ...choices, options })}
          />
        )}
        {preview && <Columns preview={preview} known={known} choices={choices} onChange={setChoices} />}
        {preview?.definition && (
          <details>
            <summary>The table's definition</summary>
            <pre class="snippet">
              <Code sql={preview.definition} />
            </pre>
          </details>
        )}
      </fieldset>
      <div class="dialog-foot">
        <div class="progress gap">
          {step ? (
            <Step step={step} progress={progress} />
          ) : (
            <span class="muted">
              {bytes(files.reduce((sum, { size }) => sum + size, 0))}
              {isSound &&
                ` · ${plural(preview.count, "row")} · ${plural(preview.columns.length, "column")}. All rows are loaded, or none.`}
            </span>
          )}
        </div>
        <button type="button" onClick={onClose}>
          Cancel
        </button>
        <button type="button" class="primary" disabled={Boolean(step) || !isSound} onClick={load}>
          Load
        </button>
      </div>
    </Dialog>
  );
}
