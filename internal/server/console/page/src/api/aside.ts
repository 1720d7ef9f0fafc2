// The page's own statements. Each gets a session of its own, so none waits for the editor's, or shows in its transaction.
import { Failure, hasCode, tooManyConnections, type Cell, type Column, type ServerEvent } from "./events";
import { readEvents } from "./http";
import { request } from "./login";
import { amongQuestions, openedSession, tryInSession, type Work } from "./session";

/** A role that may have no further connection borrows the tab's, unless that is in a transaction. */
export async function aside(work: Work): Promise<void> {
  const { path, body, parameters = {}, take = () => undefined, signal } = work;
  try {
    await readEvents(await request(path, parameters, { body, signal }), take);
  } catch (thrown) {
    if (!hasCode(thrown, tooManyConnections)) throw thrown;
    const { process, transaction } = await openedSession();
    if (process === undefined || transaction) throw thrown;
    await tryInSession(work);
  }
}

/** Marks the page's queries, so that it can leave them out of what it reports. */
export const ownMark = "/* winnow console */";

type Runner = (work: Work) => Promise<void>;

/** Returns the rows of a query as far as the cap, each keyed by the names of the columns. Row must declare each as text. */
export async function firstRows<Row>(
  run: Runner,
  sql: string,
  signal?: AbortSignal,
): Promise<{ rows: Row[]; isCapped: boolean }> {
  let columns: Column[] = [];
  let isCapped = false;
  const rows: Record<string, Cell | undefined>[] = [];
  const take = (event: ServerEvent) => {
    columns = event.columns ?? columns;
    isCapped ||= Boolean(event.done?.capped);
    for (const row of event.rows ?? []) rows.push(Object.fromEntries(columns.map(({ name }, i) => [name, row[i]])));
  };
  await run({ path: "query", body: sql.replace(/^\s*\w+/, `$& ${ownMark}`), parameters: { limit: 100_000 }, take, signal });
  return { rows: rows as Row[], isCapped };
}

/** As firstRows, for a query of which a part would mislead. */
export async function rowsOf<Row>(run: Runner, sql: string, signal?: AbortSignal): Promise<Row[]> {
  const { rows, isCapped } = await firstRows<Row>(run, sql, signal);
  if (isCapped) throw new Failure({ message: "there is too much to show here" });
  return rows;
}

/** Asks a quick question. */
export const ask = <Row>(sql: string, signal?: AbortSignal) => amongQuestions(() => rowsOf<Row>(aside, sql, signal));

/** Spells text as a constant, whatever standard_conforming_strings says. */
export const literal = (text: string) => `E'${text.replaceAll("\\", "\\\\").replaceAll("'", "''")}'`;
