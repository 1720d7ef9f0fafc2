import { useState } from "preact/hooks";
import { compact, count, percent, position } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { Bar, Table } from "../ui/figures";
import { Shown } from "../ui/states";
import { comparePartitions, mostPartitions, type PartitionSummary } from "./queries";
import type { Subject } from "./subject";

const fewPartitions = 12;

function Comparison({ partitions }: { partitions: PartitionSummary[] }) {
  const [showsAll, setShowsAll] = useState(false);
  const ends = partitions.flatMap(({ min_value, max_value }) =>
    min_value === null ? [] : [position(min_value), position(max_value)],
  );
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const at = (value: string | null) => (position(value) - low) / (high - low || 1);
  return (
    <>
      <Table label="Partitions" headings={["Partition", ">Rows", ">Distinct", ">NULL", "Range"]}>
        {partitions
          .slice(0, showsAll ? undefined : fewPartitions)
          .map(({ partition, row_count, null_count, distinct_count, min_value, max_value }, i) => {
            const range = min_value === null ? "" : min_value === max_value ? min_value : `${min_value} – ${max_value}`;
            return (
              <tr key={i}>
                <td class="value" title={partition ?? ""}>
                  {partition}
                </td>
                <td class="number" title={count(row_count)}>
                  {compact(row_count)}
                </td>
                <td class="number">{compact(distinct_count)}</td>
                <td class="number">{percent(Number(null_count) / Number(row_count))}</td>
                <td class="wide range" title={range}>
                  {range && Number.isFinite(low) && <Bar from={at(min_value)} to={at(max_value)} tone="range" />}
                  <small>{range}</small>
                </td>
              </tr>
            );
          })}
      </Table>
      {!showsAll && partitions.length > fewPartitions && (
        <button type="button" class="link" onClick={() => setShowsAll(true)}>
          Show {partitions.length < mostPartitions ? "all" : "the first"} {count(partitions.length)}
        </button>
      )}
    </>
  );
}

export const Partitions = ({ partitions }: { partitions: PartitionSummary[] }) => (
  <section>
    <h3>By partition</h3>
    <Comparison partitions={partitions} />
  </section>
);

interface PathProps {
  subject: Subject;
  partitionKey: string;
  isNumeric: boolean;
}

function Scanned({ subject, partitionKey, isNumeric }: PathProps) {
  const loaded = useLoad((signal) => comparePartitions(subject, partitionKey, isNumeric, signal), partitionKey);
  return <Shown loaded={loaded}>{(partitions) => <Comparison partitions={partitions} />}</Shown>;
}

export function PathPartitions(props: PathProps) {
  const [isAsked, setAsked] = useState(false);
  return (
    <section>
      <h3>By partition {!isAsked && <small>for a path, this reads the table</small>}</h3>
      {isAsked ? (
        <Scanned {...props} />
      ) : (
        <button type="button" onClick={() => setAsked(true)}>
          Compare partitions
        </button>
      )}
    </section>
  );
}
