// The page's own statements. Each gets a session of its own, so none waits for the editor's, or shows in its transaction.
import { queue } from "../lib/queue";
import { hasCode, type Cell, type Column, type ServerEvent } from "./events";
import { readEvents } from "./http";
import { request } from "./login";
import { inSession, session, type Work } from "./session";

const tooManyConnections = "53300";

/** A role that may have no further connection borrows the tab's, unless that is in a transaction. */
export async function aside(work: Work): Promise<void> {
  const { path, body, parameters = {}, take = () => undefined, signal } = work;
  try {
    await readEvents(await request(path, parameters, { body, signal }), take);
  } catch (thrown) {
    const { process, transaction } = session.peek();
    if (!hasCode(thrown, tooManyConnections) || process === undefined || transaction) throw thrown;
    await inSession(work);
  }
}

/** Marks the page's queries, so that it can leave them out of what it reports. */
export const ownMark = "/* winnow console */";

/** Returns the rows of a query, each keyed by the names of the columns. Row must declare each as text. */
export async function rowsOf<Row>(run: (work: Work) => Promise<void>, sql: string, signal?: AbortSignal): Promise<Row[]> {
  let columns: Column[] = [];
  const rows: Record<string, Cell | undefined>[] = [];
  const take = (event: ServerEvent) => {
    columns = event.columns ?? columns;
    for (const row of event.rows ?? []) rows.push(Object.fromEntries(columns.map(({ name }, i) => [name, row[i]])));
  };
  await run({ path: "query", body: sql.replace(/^\s*\w+/, `$& ${ownMark}`), parameters: { limit: 100_000 }, take, signal });
  return rows as Row[];
}

const inTurn = queue();

/** Asks a quick question. These go one at a time, and so take one connection between them. */
export const ask = <Row>(sql: string, signal?: AbortSignal) => inTurn(() => rowsOf<Row>(aside, sql, signal));

/** Spells text as a constant, whatever standard_conforming_strings says. */
export const literal = (text: string) => `E'${text.replaceAll("\\", "\\\\").replaceAll("'", "''")}'`;
