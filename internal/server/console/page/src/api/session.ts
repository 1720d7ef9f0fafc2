// The tab's own session, in which the editor's statements run.
import { signal } from "@preact/signals";
import { queue } from "../lib/queue";
import { hasCode, tooManyConnections, type ServerEvent, type SessionState } from "./events";
import { readEvents, type Parameters } from "./http";
import { isLeaving, request } from "./login";

export interface Work {
  path: string;
  body: string;
  parameters?: Parameters;
  take?: (event: ServerEvent) => void;
  signal?: AbortSignal;
}

const tab = crypto.getRandomValues(new Uint32Array(4)).join("-");
const inTurn = queue();

export const session = signal<SessionState>({});
/** The names of its temporary tables. */
export const temporaryTables = signal<string[]>([]);

const sessionEnded = "08006";

const hasState = () =>
  Boolean(session.value.transaction || Object.keys(session.value.settings ?? {}).length || temporaryTables.value.length);

function setSession(state: SessionState) {
  if (state.process !== session.value.process) temporaryTables.value = [];
  session.value = state;
}

let isWatched = false;

/**
 * Holds a request open during a transaction, by which the server notices if the browser dies.
 * All tabs together hold three at most, since a browser makes only six at a time.
 */
async function watchTransaction() {
  if (isWatched || !session.value.transaction) return;
  isWatched = true;
  const hold = async () => {
    while (session.value.transaction && (await (await request("watch", { tab })).text()));
  };
  await navigator.locks?.request(`winnow.watch.${Number.parseInt(tab) % 3}`, hold).catch(() => undefined);
  isWatched = false;
}

/** Does work in the tab's session, after any before it. Its signal cancels the statement, and the answer is still read. */
export const tryInSession = ({ path, body, parameters, take, signal: stop }: Work) =>
  inTurn(async () => {
    stop?.throwIfAborted();
    const cancel = () => void request("cancel", { tab }).catch(() => undefined);
    let hasStarted = false;
    try {
      // A session that holds nothing may be replaced without a word. Any other must be the same one.
      const process = hasState() ? session.value.process : undefined;
      await readEvents(await request(path, { ...parameters, tab, process }, { body }), (event) => {
        if (event.session) setSession(event.session);
        if (!hasStarted && stop?.aborted) cancel();
        else if (!hasStarted) stop?.addEventListener("abort", cancel);
        hasStarted = true;
        take?.(event);
      });
    } catch (thrown) {
      if (hasCode(thrown, sessionEnded)) setSession({});
      throw thrown;
    } finally {
      stop?.removeEventListener("abort", cancel);
      void watchTransaction();
    }
  });

/** The page's quick questions go one at a time, and so take one connection between them. */
export const amongQuestions = queue();

/** As tryInSession. If a question has the role's last connection, the session opens after it. */
export async function inSession(work: Work) {
  try {
    await tryInSession(work);
  } catch (thrown) {
    if (!hasCode(thrown, tooManyConnections) || session.peek().process !== undefined) throw thrown;
    await amongQuestions(() => tryInSession({ path: "query", body: "", signal: work.signal }));
    await tryInSession(work);
  }
}

/** Returns the session's state, once it has opened if it is about to. */
export const openedSession = async () =>
  session.peek().process === undefined ? inTurn(async () => session.peek()) : session.peek();

export async function endSession() {
  if (session.value.process === undefined) return;
  setSession({});
  await request("session", { tab }, { method: "DELETE", keepalive: true }).catch(() => undefined);
}

addEventListener("pagehide", () => void endSession());
addEventListener("beforeunload", (event) => {
  if (session.value.transaction === "open" && !isLeaving) event.preventDefault();
});
