// Runs the editor's statements, and holds what came of the last run.
import { effect, signal } from "@preact/signals";
import { canceled, Failure, reportOf, type Cell, type Column, type Outcome, type Report, type ServerEvent } from "../api/events";
import { inSession, session, temporaryTables } from "../api/session";
import { addToEditor, markError } from "../editor/editor";
import type { Piece } from "../editor/statements";
import { remember } from "../history/history";
import { duration, plural } from "../lib/format";
import { stored } from "../lib/storage";
import { loadCatalog, loadTemporaryTables } from "../schema/catalog";

/** What one statement gave. It grows in place as its rows arrive. */
export interface Result {
  sql: string;
  columns?: Column[];
  rows: Cell[][];
  notices: Report[];
  /** Undefined while it runs, and if it failed. */
  outcome?: Outcome;
}

export interface Run {
  began: number;
  piece: Piece;
  results: Result[];
  problem?: Report;
  milliseconds?: number;
}

export const run = signal<Run | undefined>(undefined);

export const rowLimits = [1000, 10_000, 100_000];
const keptLimit = stored("local", "limit", 10_000);
export const rowLimit = signal(keptLimit.get());
effect(() => keptLimit.set(rowLimit.value));

export const analyzes = signal(true);

/** Set while the open transaction is one that the page began, and will end. */
export const isOwnTransaction = signal(false);

export const isBusy = signal(false);
let running: AbortController | undefined;

export const cancel = () => running?.abort(new Failure({ code: canceled, message: "canceling statement due to user request" }));

/** Does work that the Cancel button stops, unless there is some already. */
export async function occupy(work: (signal: AbortSignal) => Promise<void>) {
  if (isBusy.value) return;
  running = new AbortController();
  isBusy.value = true;
  await work(running.signal).finally(() => (isBusy.value = false));
}

export function summaryOf({ columns, rows, outcome }: Result): string {
  if (!columns || /^(INSERT|UPDATE|DELETE|MERGE)/.test(outcome?.tag ?? "")) return outcome?.tag ?? "";
  if (outcome?.capped && !rows.length) return "Too large to show";
  return outcome?.capped ? `First ${plural(rows.length, "row")}` : plural(rows.length, "row");
}

/** Sends sql, and shows its results as they come. The text before the piece's own in it is so much longer than in the editor. */
async function show(
  piece: Piece,
  sql: string,
  shift: number,
  stop: AbortSignal,
  within = (work: () => Promise<void>) => work(),
): Promise<Run> {
  const made: Run = { began: performance.now(), piece, results: [] };
  const publish = () => (run.value = { ...made });
  const earlierProcess = session.value.process;
  let frame = 0;
  function take({ statement, columns, rows, notice, done }: ServerEvent) {
    if (statement) made.results.push({ sql: sql.slice(statement.from, statement.to).trim(), rows: [], notices: [] });
    const result = made.results.at(-1);
    if (!result) return;
    for (const row of rows ?? []) result.rows.push(row);
    if (notice) result.notices.push(notice);
    result.columns ??= columns;
    result.outcome ??= done;
    frame ||= requestAnimationFrame(() => (publish(), (frame = 0)));
  }
  markError(piece);
  publish();
  try {
    await within(() => inSession({ path: "query", body: sql, parameters: { limit: rowLimit.value }, take, signal: stop }));
  } catch (thrown) {
    const report = reportOf(thrown);
    made.problem = { ...report, offset: report.offset === undefined ? undefined : report.offset - shift };
    markError(piece, made.problem);
  }
  cancelAnimationFrame(frame);
  if (earlierProcess && session.value.process && session.value.process !== earlierProcess) {
    made.results[0]?.notices.unshift({ severity: "NOTICE", message: "the tab's session had ended, so this ran in a new one" });
  }
  made.milliseconds = performance.now() - made.began;
  return publish();
}

/** Brings the tree up to date, unless the statements only read. */
async function followChanges({ results }: Run) {
  const changes = results.filter(
    ({ outcome }) => outcome && !outcome.isQuery && !/^(EXPLAIN|SHOW|SET|RESET|BEGIN|START|SAVEPOINT|FETCH)/.test(outcome.tag),
  );
  if (!changes.length) return;
  const { transaction, process } = session.value;
  const concernsTemporary = temporaryTables.value.length > 0 || changes.some(({ sql }) => /\b(pg_)?temp(orary)?\b/i.test(sql));
  if (concernsTemporary && process && transaction !== "failed") await loadTemporaryTables().catch(() => undefined);
  if (!transaction) void loadCatalog();
}

export const runPiece = (piece: Piece) =>
  occupy(async (stop) => {
    const entry = { sql: piece.text.trim(), at: Date.now() };
    if (!entry.sql) return;
    remember(entry);
    const ended = await show(piece, piece.text, 0, stop);
    const last = ended.results.at(-1);
    const failure = ended.problem && (ended.problem.code === canceled ? "Canceled" : "Failed");
    remember({
      ...entry,
      failed: Boolean(failure),
      summary: failure ?? (last && `${summaryOf(last)} · ${duration(ended.milliseconds ?? 0)}`),
    });
    void followChanges(ended);
  });

export const runInEditor = (sql: string) => void runPiece(addToEditor(sql));

/** Does work in the tab's session, and then undoes it, even if it failed. */
async function rolledBack(work: () => Promise<void>) {
  const [begin, end] = session.value.transaction
    ? ["SAVEPOINT winnow_explain", "ROLLBACK TO winnow_explain; RELEASE winnow_explain"]
    : ["BEGIN", "ROLLBACK"];
  isOwnTransaction.value = !session.value.transaction;
  try {
    await inSession({ path: "query", body: begin });
    await work().finally(() => session.value.transaction && inSession({ path: "query", body: end }));
  } finally {
    isOwnTransaction.value = false;
  }
}

export const explain = (piece: Piece) =>
  occupy(async (stop) => {
    const own =
      /^\s*explain\b\s*(\((?!\s*(select|with|values|table)\b)[^)]*\)|(analy[sz]e\s+)?(verbose\s+)?)/i.exec(piece.text)?.[0] ?? "";
    const prefix = `EXPLAIN (${analyzes.value ? "ANALYZE, BUFFERS, " : ""}VERBOSE, FORMAT JSON) `;
    if (piece.text.trim()) await show(piece, prefix + piece.text.slice(own.length), prefix.length - own.length, stop, rolledBack);
  });
