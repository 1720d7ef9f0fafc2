import { bytes, compact, count, duration, plural, portion, times } from "../lib/format";
import { Bar, Facts } from "../ui/figures";
import { Funnel } from "./Funnel";
import { stepsOf, type QueryPlan, type Step } from "./model";

/** All steps are drawn to the same ends: of rows, on a logarithmic scale, and of milliseconds. */
interface Scale {
  rows: number;
  time: number;
}

/** An estimate is pointed out once it misses by this factor. */
const farOff = 4;
/** Less memory than this is not worth a word. */
const notableBytes = 64 * 1024;

const boundsOf = (low: number, high: number) =>
  low === high ? `Exactly ${count(low)}` : `Bounds ${count(low)} to ${high < 1e12 ? count(high) : compact(high)}`;

function Rows({ step: { estimate, low, high, source, actual, loops }, scale }: { step: Step; scale: Scale }) {
  const at = (rows: number) => Math.log1p(rows) / Math.log1p(scale.rows);
  const miss = actual === undefined || estimate === undefined ? 1 : Math.max(1, estimate) / Math.max(1, actual);
  // Bounds hold for a step that gives all its rows.
  const wasCutShort = actual !== undefined && actual < (low ?? 0);
  return (
    <div class="rows">
      <p>
        {actual !== undefined && <b>{plural(actual, "row")}</b>}
        {loops === 0 && <b>Never ran</b>}
        {(loops ?? 0) > 1 && <span class="muted">in each of {count(loops ?? 0)} loops</span>}
        {estimate !== undefined && <span>{loops === undefined ? <b>{count(estimate)}</b> : count(estimate)} estimated</span>}
        {!wasCutShort && Math.max(miss, 1 / miss) >= farOff && (
          <span class="chip warn">{miss > 1 ? `${times(miss)} over` : `${times(1 / miss)} under`}</span>
        )}
      </p>
      <Bar from={at(low ?? 0)} to={high === undefined ? 0 : at(high)} tone="bounds">
        {estimate !== undefined && <u class="estimate" style={{ left: portion(at(estimate)) }} />}
        {actual !== undefined && <u class="actual" style={{ left: portion(at(actual)) }} />}
      </Bar>
      <p class="muted">
        {low !== undefined && high !== undefined && `${boundsOf(low, high)}, from ${source}`}
        {wasCutShort && ". A limit or a join's filter cut it short"}
      </p>
    </div>
  );
}

function Time({ step: { first = 0, last, loops, memory, spilled }, scale }: { step: Step; scale: Scale }) {
  if (!loops || last === undefined) return null;
  return (
    <div class="time">
      <p>
        <b>{duration(last)}</b>
      </p>
      <Bar to={last / scale.time} tone="before">
        <i
          class="giving"
          style={{ left: `min(${portion(first / scale.time)}, 100% - 2px)`, width: portion((last - first) / scale.time) }}
        />
      </Bar>
      <p class="muted">
        {[(memory ?? 0) >= notableBytes && `${bytes(memory ?? 0)} of memory`, spilled && `${bytes(spilled)} spilled`]
          .filter(Boolean)
          .join(", ")}
      </p>
    </div>
  );
}

function Node({ step, scale }: { step: Step; scale: Scale }) {
  return (
    <li>
      <div class={step.loops === undefined ? "step untimed" : "step"}>
        <div class="what">
          <p>
            {step.isSubplan && <span class="chip">subquery</span>}
            <strong>{step.title}</strong>
            {step.subject && <code class="subject">{step.subject}</code>}
          </p>
          {step.details.map(([name, text]) => (
            <p key={name} class="detail" title={text}>
              <span class="muted">{name}</span> <code>{text}</code>
            </p>
          ))}
        </div>
        <Rows step={step} scale={scale} />
        <Time step={step} scale={scale} />
        {step.funnel.length > 0 && <Funnel step={step} />}
      </div>
      {step.inputs.length > 0 && (
        <ul>
          {step.inputs.map((input, i) => (
            <Node key={i} step={input} scale={scale} />
          ))}
        </ul>
      )}
    </li>
  );
}

export function Plan({ plan: { root, planning, execution, memory, spilled } }: { plan: QueryPlan }) {
  const steps = stepsOf(root);
  const rows = Math.max(10, ...steps.flatMap(({ estimate = 0, actual = 0 }) => [estimate, actual]));
  // One loose bound must not squeeze all else to the left.
  const scale = {
    rows: Math.min(rows * 1000, Math.max(rows, ...steps.map(({ high = 0 }) => high))),
    time: Math.max(0.001, ...steps.map(({ last = 0 }) => last)),
  };
  const ran = root.loops !== undefined;
  return (
    <div class="plan" tabIndex={0} role="group" aria-label="Steps of the plan">
      <div class="summary">
        <Facts
          of={{
            Planning: planning !== undefined && duration(planning),
            Execution: execution !== undefined && duration(execution),
            "Peak memory": Boolean(memory) && bytes(memory ?? 0),
            Spilled: Boolean(spilled) && bytes(spilled ?? 0),
          }}
        />
        <p class="legend" aria-hidden="true">
          {ran && (
            <span>
              <u class="actual" /> actual
            </span>
          )}
          <span>
            <u class="estimate" /> estimate
          </span>
          <span>
            <u class="band" /> proven bounds
          </span>
          <span>(log scale)</span>
          {ran && (
            <span>
              <u class="swatch" /> first to last row
            </span>
          )}
        </p>
      </div>
      <ul>
        <Node step={root} scale={scale} />
      </ul>
    </div>
  );
}
