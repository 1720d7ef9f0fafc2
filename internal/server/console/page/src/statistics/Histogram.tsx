import { useState } from "preact/hooks";
import { compact, oneLine, plural, portion } from "../lib/format";
import type { Bucket } from "./queries";

/** The edges between buckets are computed, and have more digits than anyone needs. */
const edge = (text: string) =>
  oneLine(
    text.replace(/^(\d{4}-.*:\d\d)\.\d+/, "$1").replace(/^-?\d+\.\d{5,}$/, (n) => String(Number(Number(n).toPrecision(6)))),
    40,
  );

export function Histogram({ buckets }: { buckets: Bucket[] }) {
  const [at, setAt] = useState<number | undefined>(undefined);
  const most = Math.max(1, ...buckets.map(({ row_count }) => Number(row_count)));
  const describe = ({ low, high, row_count }: Bucket) =>
    `${low === high ? edge(low) : `${edge(low)} to ${edge(high)}`}: ${plural(row_count, "row")}`;
  const pointed = at === undefined ? undefined : buckets[at];
  return (
    <section>
      <h3>
        Histogram <small>up to {compact(most)} rows a bucket</small>
      </h3>
      <ol class="histogram" onPointerLeave={() => setAt(undefined)}>
        {buckets.map((bucket, i) => (
          <li key={i} aria-label={describe(bucket)} onPointerEnter={() => setAt(i)}>
            {Number(bucket.row_count) > 0 && <i style={{ height: portion(Number(bucket.row_count) / most) }} />}
          </li>
        ))}
      </ol>
      <p class="axis" aria-hidden="true">
        {pointed ? (
          <b>{describe(pointed)}</b>
        ) : (
          <>
            <span>{edge(buckets[0]?.low ?? "")}</span>
            <span>{edge(buckets.at(-1)?.high ?? "")}</span>
          </>
        )}
      </p>
    </section>
  );
}
