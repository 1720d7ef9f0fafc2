import { CellText } from "../grid/Grid";
import { bytes, count, percent, position } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { relations } from "../schema/catalog";
import { Facts } from "../ui/figures";
import { Empty, Note, Shown } from "../ui/states";
import { FrequentValues } from "./FrequentValues";
import { Histogram } from "./Histogram";
import { Partitions, PathPartitions } from "./Partitions";
import { loadColumn } from "./queries";
import type { Subject } from "./subject";

export function clusteringOf(clustering: string | null | undefined): string | undefined {
  if (!clustering) return undefined;
  const share = Number(clustering);
  return `${share > 0.9 ? "sorted" : share > 0.3 ? "partly sorted" : "scattered"} (${Math.round(share * 100)}%)`;
}

const Extreme = ({ value }: { value: string }) => (
  <code title={value}>{value === "" ? <i class="null">empty</i> : <CellText cell={value} />}</code>
);

export function ColumnStatistics({ subject }: { subject: Subject }) {
  const loaded = useLoad((signal) => loadColumn(subject, signal), relations.value);
  return (
    <Shown loaded={loaded}>
      {(known) => {
        if (!known) {
          const reasons: Record<string, string> = {
            view: "A view has none of its own. Look at the tables that it reads.",
            "foreign table": "Run ANALYZE on this foreign table to make them. You also need the right to read it.",
          };
          return (
            <Empty icon="chart" title="No statistics">
              <p>{reasons[subject.table.kind] ?? "They are shown to a role that may read the whole table."}</p>
            </Empty>
          );
        }
        const { summary, items, buckets, partitions, layout, partitionKey } = known;
        const rows = Number(summary.row_count);
        if (!rows) {
          return (
            <Empty icon="chart" title="The table has no rows">
              <p>Statistics appear with the first commit.</p>
            </Empty>
          );
        }
        const isExact = summary.max_error === "0";
        // The sketches keep only a hash of a long document.
        const isOpaque = summary.min_value === "…" || summary.max_value === "…";
        return (
          <>
            <Facts
              kind="tiles"
              of={{
                Rows: count(rows),
                Distinct: (isExact ? "" : "≈ ") + count(summary.distinct_count),
                [subject.path ? "Without a value" : "NULL"]: percent(Number(summary.null_count) / rows),
              }}
            />
            <Facts
              of={{
                Least: !isOpaque && summary.min_value !== null && <Extreme value={summary.min_value} />,
                Greatest: !isOpaque && summary.max_value !== null && <Extreme value={summary.max_value} />,
                "On disk": Number(layout?.data_bytes) > 0 && bytes(layout?.data_bytes ?? 0),
                Clustering: clusteringOf(layout?.clustering),
              }}
            />
            {summary.stale === "t" && (
              <Note warns>Many rows have changed, so the bounds are wide until these statistics are rebuilt.</Note>
            )}
            {isOpaque && (
              <Note>These values are too long to show. For documents and arrays, choose one of their paths in the tree.</Note>
            )}
            {!isOpaque && buckets.length > 0 && <Histogram buckets={buckets} />}
            {!isOpaque && <FrequentValues items={items} rows={rows} maxError={Number(summary.max_error)} />}
            {partitions.length > 1 && <Partitions partitions={partitions} />}
            {partitionKey && (
              <PathPartitions
                subject={subject}
                partitionKey={partitionKey}
                isNumeric={Number.isFinite(position(summary.min_value) + Number(summary.min_value))}
              />
            )}
          </>
        );
      }}
    </Shown>
  );
}
