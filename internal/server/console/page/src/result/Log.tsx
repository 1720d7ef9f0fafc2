import type { Report } from "../api/events";
import { duration, gist, plural } from "../lib/format";
import { Code } from "../ui/Code";
import { Icon } from "../ui/Icon";
import { Empty, Spinner } from "../ui/states";
import { summaryOf, type Run } from "./run";

const mostStatements = 500;

export const Notice = ({ notice: { severity, message, detail, hint } }: { notice: Report }) => (
  <p class="notice">
    <b class={severity === "WARNING" ? "warn" : undefined}>{severity}</b> {[message, detail, hint].filter(Boolean).join("\n")}
  </p>
);

/** Lists the statements of a run, and how each went. */
export function Log({ run: { results, problem, milliseconds } }: { run: Run }) {
  const skipped = Math.max(0, results.length - mostStatements);
  if (!results.length && milliseconds !== undefined)
    return problem ? null : <Empty icon="info" title="There was no statement to run" />;
  return (
    <ol class="log" tabIndex={0} aria-label="Statements">
      {skipped > 0 && <li class="muted">{plural(skipped, "earlier statement")} succeeded.</li>}
      {results.slice(skipped).map((result, i) => (
        <li key={i}>
          <span class={result.outcome ? "good" : "bad"}>
            {result.outcome ? <Icon name="check" /> : problem ? <Icon name="close" /> : <Spinner />}
          </span>
          <Code sql={gist(result.sql, 200)} />
          <strong>{result.outcome ? summaryOf(result) : problem && "Failed"}</strong>
          <span class="muted number">{result.outcome && duration(result.outcome.milliseconds)}</span>
          {result.notices.map((notice, j) => (
            <Notice key={j} notice={notice} />
          ))}
        </li>
      ))}
    </ol>
  );
}
