// Advice is followed in a session of its own, and goes on while another screen is in view.
import { signal } from "@preact/signals";
import { aside, rowsOf } from "../api/aside";
import { reportOf, type Report } from "../api/events";
import { loadCatalog } from "../schema/catalog";

export type Advice = Record<
  "schema_name" | "table_name" | "kind" | "statement" | "reason" | "pages_now" | "pages_after" | "scans",
  string
> & {
  follow_up: string | null;
};

/** It may take a while, and so does not hold up the page's quick questions. */
export const loadAdvice = (stop: AbortSignal) => rowsOf<Advice>(aside, "SELECT * FROM winnow.advice", stop);

export const scriptOf = ({ statement, follow_up }: Advice) =>
  [statement, follow_up].flatMap((sql) => (sql ? [`${sql.replace(/;\s*$/, "")};`] : [])).join("\n");

export const following = signal<{ advice: Advice; stop: AbortController } | undefined>(undefined);
export const lastFollowed = signal<{ advice: Advice; milliseconds: number; problem?: Report } | undefined>(undefined);

export async function follow(advice: Advice) {
  const [stop, began] = [new AbortController(), performance.now()];
  following.value = { advice, stop };
  const problem = await aside({ path: "query", body: scriptOf(advice), signal: stop.signal }).then(
    () => undefined,
    (thrown: unknown) =>
      stop.signal.aborted
        ? { message: "canceled", detail: "A statement that had ended by then stays in effect." }
        : reportOf(thrown),
  );
  lastFollowed.value = { advice, milliseconds: performance.now() - began, problem };
  following.value = undefined;
  void loadCatalog();
}
