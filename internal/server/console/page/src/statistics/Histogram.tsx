import { useState } from "preact/hooks";
import { compact, oneLine, plural, portion } from "../lib/format";
import type { Bucket } from "./queries";

/** The edges between buckets are computed, and have more digits than anyone needs. This keeps enough to tell them all apart. */
function spellingFor(buckets: Bucket[]): (edge: string) => string {
  const edges = [...new Set(buckets.flatMap(({ low, high }) => [low, high]))];
  const values = new Set(buckets.flatMap(({ low, high }) => (low === high ? [low] : [])));
  const shortened = (digits: number) => (text: string) =>
    values.has(text)
      ? text
      : text
          .replace(/^(\d{4}-.*:\d\d)\.\d+/, "$1")
          .replace(/^-?\d+\.\d{5,}$/, (n) => String(Number(Number(n).toPrecision(digits))));
  const spell = [6, 9, 12].map(shortened).find((each) => new Set(edges.map(each)).size === edges.length);
  return (text) => oneLine(spell?.(text) ?? text, 40);
}

export function Histogram({ buckets }: { buckets: Bucket[] }) {
  const [at, setAt] = useState<number | undefined>(undefined);
  const most = Math.max(1, ...buckets.map(({ row_count }) => Number(row_count)));
  const edge = spellingFor(buckets);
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
