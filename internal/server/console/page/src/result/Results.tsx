import { useEffect, useState } from "preact/hooks";
import { canceled, type Report } from "../api/events";
import { Chart } from "../chart/Chart";
import { Grid } from "../grid/Grid";
import { duration, gist, plural } from "../lib/format";
import { planIn } from "../plan/model";
import { Plan } from "../plan/Plan";
import { Select } from "../ui/Select";
import { Empty, Note, Problem, Spinner } from "../ui/states";
import { Tabs } from "../ui/Tabs";
import { DownloadButtons, DownloadStatus, useDownload } from "./Download";
import { Log, Notice } from "./Log";
import { analyzes, explain, isBusy, run, summaryOf, type Result, type Run } from "./run";
import { Welcome } from "./Welcome";

const views = ["Rows", "Chart", "Plan", "Log"] as const;
type View = (typeof views)[number];

/** A chart stays in view from one run to the next. */
let prefersChart = false;

function Stopwatch({ began }: { began: number }) {
  const [elapsed, setElapsed] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setElapsed(performance.now() - began), 100);
    return () => clearInterval(timer);
  }, [began]);
  return <span aria-hidden="true">{(elapsed / 1000).toFixed(1)} s</span>;
}

function Status({ of: { began, milliseconds, problem, results }, result = results.at(-1) }: { of: Run; result?: Result }) {
  const ending = problem ? (problem.code === canceled ? "Canceled" : "Failed") : "";
  return (
    <span class="status" role="status">
      {milliseconds === undefined ? (
        <>
          <Spinner /> Running <Stopwatch began={began} />
        </>
      ) : (
        <>
          <strong>{result?.outcome ? (planIn(result) ? "Explained" : summaryOf(result)) : ending}</strong>
          {duration(result?.outcome?.milliseconds ?? milliseconds)}
        </>
      )}
    </span>
  );
}

function Ending({ problem, of: { piece, results } }: { problem: Report; of: Run }) {
  const before = results.filter(({ outcome }) => outcome).length;
  const lines = piece.text.slice(0, problem.offset).split("\n");
  const start = (lines.at(-1) ?? "").slice(-60);
  const rest = piece.text.slice(problem.offset).split("\n", 1)[0]?.slice(0, 60);
  const earlier = before > 0 && <p class="muted">{plural(before, "statement")} ran before it, and none after.</p>;
  if (problem.code === canceled) {
    return (
      <Note icon="stop">
        <p>
          {problem.message} <code class="state">{problem.code}</code>
        </p>
        {earlier}
      </Note>
    );
  }
  return (
    <Problem report={problem}>
      {problem.offset !== undefined && <pre aria-hidden="true">{`${start}${rest}\n${start.replace(/[^\t]/gu, " ")}^`}</pre>}
      {earlier}
    </Problem>
  );
}

function capOf({ outcome, rows }: Result): string | undefined {
  if (!outcome?.capped) return undefined;
  const shown = rows.length
    ? `Showing only the first ${plural(rows.length, "row")}${outcome.capped === "bytes" ? ", at the cap of 32 MB" : ""}`
    : "The first row does not fit within the cap of 32 MB";
  if (outcome.isQuery)
    return `${shown}. ${rows.length ? "There are more, and a download has them all" : "A download has every row"}.`;
  return outcome.tag ? `${shown}, but the statement ran to its end: ${outcome.tag}.` : `${shown}.`;
}

function Body({ view, of, result }: { view: View; of: Run; result?: Result }) {
  const plan = result && planIn(result);
  if (view === "Log") return <Log run={of} />;
  if (view === "Plan" && plan) return <Plan plan={plan} />;
  if (view === "Plan") {
    const text = (result ?? of.results.at(-1))?.sql ?? "";
    return (
      <Empty icon="plan" title="See how the statement runs">
        <p>
          {analyzes.value
            ? "It is run again, to set each step's estimate beside the truth. What it changes is rolled back."
            : "It is planned, and not run."}
        </p>
        <button
          type="button"
          disabled={isBusy.value || !text}
          onClick={() => explain({ from: of.piece.from + of.piece.text.indexOf(text), text })}
        >
          Draw the plan
        </button>
      </Empty>
    );
  }
  if (!result?.columns)
    return of.problem || of.milliseconds === undefined ? null : <Empty icon="table" title="No statement gave rows" />;
  if (view === "Chart") return <Chart columns={result.columns} rows={result.rows} />;
  if (result.columns[0]?.name === "QUERY PLAN" && result.outcome?.tag === "EXPLAIN") {
    return (
      <pre class="text" tabIndex={0}>
        {result.rows.map(([line]) => line).join("\n")}
      </pre>
    );
  }
  return (
    <Grid
      label="Result"
      columns={result.columns}
      rows={result.rows}
      isComplete={Boolean(result.outcome && !result.outcome.capped)}
    />
  );
}

function RunResults({ of }: { of: Run }) {
  const [chosenView, setView] = useState<View | undefined>(undefined);
  const [chosenResult, setResult] = useState<number | undefined>(undefined);
  const download = useDownload();
  const withRows = of.results.filter(({ columns, rows, outcome }) => columns && (outcome || (rows.length && !of.problem)));
  const at = chosenResult ?? withRows.length - 1;
  const result = withRows[at];
  const isRunning = of.milliseconds === undefined;
  const hasLog = of.results.length > 1 || of.results.some(({ outcome }) => outcome);
  const usual = result && planIn(result) ? "Plan" : !result && !isRunning && hasLog ? "Log" : prefersChart ? "Chart" : "Rows";
  const view = chosenView ?? usual;
  const cap = result && view !== "Log" && view !== "Plan" && capOf(result);
  const notices = of.results.flatMap((each) => each.notices);
  const warning = view !== "Log" && notices.findLast(({ severity }) => severity === "WARNING");
  function choose(name: View) {
    if (name === "Chart" || name === "Rows") prefersChart = name === "Chart";
    setView(name);
  }
  return (
    <>
      <div class="toolbar">
        <Tabs panel="result" label="View" names={views} current={view} onChange={choose} badges={{ Log: notices.length }} />
        {withRows.length > 1 && view !== "Log" && (
          <Select
            label="Statement"
            hidesLabel
            value={at}
            choices={withRows.map(({ sql }, i) => [i, `${i + 1}. ${gist(sql, 40)}`])}
            onChange={setResult}
          />
        )}
        <span class="gap" />
        <Status of={of} result={view === "Log" ? undefined : result} />
        {result && !planIn(result) && <DownloadButtons result={result} start={download.start} />}
      </div>
      {of.problem && <Ending problem={of.problem} of={of} />}
      {warning && (
        <Note icon="alert" warns>
          <Notice notice={warning} />
        </Note>
      )}
      <div id="result" role="tabpanel" aria-label={view}>
        <Body key={at} view={view} of={of} result={result} />
      </div>
      {cap && <Note>{cap}</Note>}
      {download.state && <DownloadStatus state={download.state} />}
    </>
  );
}

export const Results = () => (
  <section class="results" aria-label="Results">
    {run.value ? <RunResults key={run.value.began} of={run.value} /> : <Welcome />}
  </section>
);
