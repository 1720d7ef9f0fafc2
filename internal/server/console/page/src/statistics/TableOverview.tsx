import { bytes, count } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { runInEditor } from "../result/run";
import { firstRowsOf, relations } from "../schema/catalog";
import { Code } from "../ui/Code";
import { Bar, Facts, Table } from "../ui/figures";
import { Icon } from "../ui/Icon";
import { Note, Shown } from "../ui/states";
import { clusteringOf } from "./ColumnStatistics";
import { loadTable, type ColumnLayout, type TableLayout } from "./queries";
import { inspect, type Subject } from "./subject";

function Layout({ of }: { of: TableLayout }) {
  const code = (text: string | null) => text && <code>{text}</code>;
  const some = (n: string | null, spell = count) => Number(n) > 0 && spell(n ?? 0);
  return (
    <>
      <Facts
        kind="tiles"
        of={{ Rows: count(of.row_count ?? 0), "On disk": bytes(of.data_bytes ?? 0), Files: count(of.files ?? 0) }}
      />
      <Facts
        of={{
          "Sorted by": code(of.sort_by) ?? "arrival",
          "Grouped by": code(of.group_by),
          "Partitioned by": code(of.partition_by),
          Partitions: of.partition_by && some(of.partitions),
          Pages: some(of.pages),
          Indexes: some(of.index_bytes, bytes),
          "Intraday rows": some(of.intraday_rows),
          "Unsorted rows": some(of.unsorted_rows),
          "Deleted rows": some(of.deleted_rows),
        }}
      />
    </>
  );
}

function Columns({ subject: { table }, columns }: { subject: Subject; columns: ColumnLayout[] }) {
  const most = Math.max(1, ...columns.map(({ data_bytes }) => Number(data_bytes)));
  return (
    <section>
      <h3>Columns</h3>
      <Table label="Columns" headings={["Name", "~Bar", ">On disk", "Clustering"]}>
        {columns.map(({ column_name, data_bytes, clustering }) => (
          <tr key={column_name}>
            <td class="value">
              <button
                type="button"
                class="link"
                onClick={() => inspect({ table, column: table.columns.find(({ name }) => name === column_name) })}
              >
                {column_name}
              </button>
            </td>
            <td class="wide">
              <Bar to={Number(data_bytes) / most} />
            </td>
            <td class="number">{bytes(data_bytes ?? 0)}</td>
            <td class="muted">{clusteringOf(clustering)}</td>
          </tr>
        ))}
      </Table>
    </section>
  );
}

const Definitions = ({ title, of }: { title: string; of: string[] }) => (
  <section>
    <h3>{title}</h3>
    {of.map((sql) => (
      <pre key={sql} class="snippet">
        <Code sql={sql} />
      </pre>
    ))}
  </section>
);

export function TableOverview({ subject }: { subject: Subject }) {
  const loaded = useLoad((signal) => loadTable(subject, signal), relations.value);
  return (
    <>
      <Shown loaded={loaded}>
        {({ layout, columns, indexes, definition }) => (
          <>
            {!subject.table.isReadable && <Note>Its size and statistics are shown to a role that may read the whole table.</Note>}
            {layout && <Layout of={layout} />}
            {columns.length > 0 && <Columns subject={subject} columns={columns} />}
            {indexes.length > 0 && <Definitions title="Indexes" of={indexes.map((index) => index.definition)} />}
            {definition && <Definitions title="Definition" of={[definition.trim()]} />}
          </>
        )}
      </Shown>
      <div>
        <button type="button" onClick={() => (inspect(undefined), runInEditor(firstRowsOf(subject.table)))}>
          <Icon name="play" /> Query its first rows
        </button>
      </div>
    </>
  );
}
