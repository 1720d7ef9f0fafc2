import { addToEditor } from "../editor/editor";
import { compact, duration, plural, sentence, times } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { Code } from "../ui/Code";
import { Bar } from "../ui/figures";
import { Icon, IconButton } from "../ui/Icon";
import { Empty, Note, Problem, Shown, Waiting } from "../ui/states";
import { follow, following, lastFollowed, loadAdvice, scriptOf, type Advice } from "./advice";

const titles: Record<string, string> = {
  sort: "Sort",
  vacuum: "Vacuum",
  index: "Add an index to",
  "drop index": "Drop an index of",
};

function Gain({ advice: { pages_now, pages_after, scans } }: { advice: Advice }) {
  const [now, after, each] = [Number(pages_now), Number(pages_after), Math.max(1, Number(scans))];
  if (!(now > after)) return null;
  return (
    <div class="gain">
      <p>
        <strong>{times(now / Math.max(1, after))}</strong> fewer pages
      </p>
      {Object.entries({ Now: now, After: after }).map(([name, pages]) => (
        <p key={name} class="pages">
          <span class="muted">{name}</span>
          <Bar to={pages / now} tone={name === "Now" ? "plain" : ""} />
          <span class="number">{compact(Math.round(pages / each))}</span>
        </p>
      ))}
      <small class="muted">for each scan, predicted from {plural(scans, "scan")}</small>
    </div>
  );
}

function Card({ advice }: { advice: Advice }) {
  const running = following.value;
  return (
    <li class="advice">
      <div>
        <h3>
          {titles[advice.kind] ?? "Change"}{" "}
          <code>{advice.schema_name === "public" ? advice.table_name : `${advice.schema_name}.${advice.table_name}`}</code>
        </h3>
        <p>{sentence(advice.reason)}</p>
        <pre class="snippet">
          <Code sql={scriptOf(advice)} />
        </pre>
        <div class="buttons">
          {running?.advice.statement === advice.statement ? (
            <>
              <button type="button" class="danger" onClick={() => running.stop.abort()}>
                <Icon name="stop" /> Cancel
              </button>
              <Waiting>Running. Activity shows its progress.</Waiting>
            </>
          ) : (
            <>
              <button type="button" class="primary" disabled={Boolean(running)} onClick={() => follow(advice)}>
                <Icon name="play" /> Run it
              </button>
              <button type="button" class="quiet" onClick={() => addToEditor(scriptOf(advice))}>
                Open in the editor
              </button>
            </>
          )}
        </div>
      </div>
      <Gain advice={advice} />
    </li>
  );
}

export function AdviceScreen() {
  const last = lastFollowed.value;
  const loaded = useLoad(loadAdvice, last);
  const running = following.value?.advice;
  return (
    <div class="screen" tabIndex={0} role="region" aria-label="Advice">
      <section class="column">
        <div class="heading">
          <h2>
            Advice <small>learned from the queries that ran, in the order to follow it</small>
          </h2>
          <IconButton icon="refresh" label="Refresh the advice" onClick={loaded.reload} />
        </div>
        {last?.problem && <Problem report={last.problem} />}
        {last && !last.problem && (
          <Note icon="check">
            <p role="status">
              Done in {duration(last.milliseconds)}: <Code sql={scriptOf(last.advice).replaceAll("\n", " ")} />
            </p>
          </Note>
        )}
        <Shown loaded={loaded}>
          {(listed) => {
            // Once its first statement has run, the view no longer lists what is being followed.
            const all =
              running && !listed.some(({ statement }) => statement === running.statement) ? [running, ...listed] : listed;
            return all.length ? (
              <ol class="advices">
                {all.map((advice) => (
                  <Card key={advice.statement} advice={advice} />
                ))}
              </ol>
            ) : (
              <Empty icon="bulb" title="Nothing to advise">
                <p>
                  Winnow watches what queries filter on. When a sort key or an index would let them read far less, it appears
                  here.
                </p>
              </Empty>
            );
          }}
        </Shown>
      </section>
    </div>
  );
}
