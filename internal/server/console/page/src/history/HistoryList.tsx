import { addToEditor } from "../editor/editor";
import { gist } from "../lib/format";
import { Code } from "../ui/Code";
import { Empty } from "../ui/states";
import { clearHistory, entries } from "./history";

function when(at: number): string {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, isToday ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

export function HistoryList({ filter }: { filter: string }) {
  const shown = entries.value.filter(({ sql }) => sql.toLowerCase().includes(filter));
  if (!shown.length) {
    return (
      <Empty icon="clock" title={filter ? "No statement matches" : "Nothing has run yet"}>
        <p>This browser keeps what you run, unless it holds a password.</p>
      </Empty>
    );
  }
  return (
    <div class="history">
      <ul>
        {shown.map(({ sql, at, summary, failed }) => (
          <li key={sql}>
            <button type="button" onClick={() => addToEditor(sql)}>
              <Code sql={gist(sql, 160)} />
              <small>
                <span class={failed ? "bad" : undefined}>{summary}</span>
                <span>{when(at)}</span>
              </small>
            </button>
          </li>
        ))}
      </ul>
      <button type="button" class="quiet small" onClick={clearHistory}>
        Clear history
      </button>
    </div>
  );
}
