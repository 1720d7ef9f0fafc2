import { ask, aside, literal, rowsOf } from "../api/aside";
import { inSession, session } from "../api/session";
import { Failure } from "../api/events";
import type { Subject } from "./subject";

export interface Summary {
  row_count: string;
  null_count: string;
  distinct_count: string;
  min_value: string | null;
  max_value: string | null;
}

export type PartitionSummary = Summary & { partition: string | null };
export type FrequentItem = Record<"value" | "estimate" | "lower_bound" | "upper_bound", string>;
export type Bucket = Record<"low" | "high" | "row_count", string>;

export interface ColumnLayout {
  column_name: string;
  data_bytes: string | null;
  clustering: string | null;
}

export type TableLayout = Record<
  | "sort_by"
  | "group_by"
  | "partition_by"
  | "partitions"
  | "files"
  | "pages"
  | "row_count"
  | "deleted_rows"
  | "intraday_rows"
  | "unsorted_rows"
  | "data_bytes"
  | "index_bytes",
  string | null
>;

export const mostItems = 100;
export const mostPartitions = 1000;

/** Only the tab's own session can see its temporary tables, and a question must not be what fails its transaction. */
function askAbout<Row>({ table }: Subject, sql: string, signal?: AbortSignal): Promise<Row[]> {
  if (!table.isTemporary) return ask<Row>(sql, signal);
  if (session.peek().transaction)
    return Promise.reject(new Failure({ message: "a temporary table's statistics are shown once the transaction has ended" }));
  return rowsOf<Row>(inSession, sql);
}

function rowsFor({ table, column }: Subject): string {
  const ofTable = `schema_name = ${literal(table.schema)} AND table_name = ${literal(table.name)}`;
  return column ? `${ofTable} AND column_name = ${literal(column.name)}` : ofTable;
}

export async function pathsOf(subject: Subject): Promise<string[]> {
  const sql = `SELECT path FROM winnow.column_stats WHERE ${rowsFor(subject)} AND path IS NOT NULL ORDER BY 1`;
  return (await askAbout<{ path: string }>(subject, sql)).map(({ path }) => path);
}

export async function loadColumn(subject: Subject, signal: AbortSignal) {
  const select = <Row>(sql: string) => askAbout<Row>(subject, sql, signal);
  const own = `${rowsFor(subject)} AND path ${subject.path ? `= ${literal(subject.path)}` : "IS NULL"}`;
  const [summary] = await select<Summary & { max_error: string; stale: string }>(
    `SELECT * FROM winnow.column_stats WHERE ${own}`,
  );
  if (!summary) return null;
  const [items, buckets, partitions, [layout], [table]] = await Promise.all([
    select<FrequentItem>(
      `SELECT value, estimate, lower_bound, upper_bound FROM winnow.frequent_items WHERE ${own} ORDER BY estimate DESC, value LIMIT ${mostItems}`,
    ),
    select<Bucket>(`SELECT low, high, row_count FROM winnow.histogram WHERE ${own} ORDER BY bucket`),
    subject.path
      ? []
      : select<PartitionSummary>(`SELECT * FROM winnow.partition_stats WHERE ${rowsFor(subject)} LIMIT ${mostPartitions}`),
    subject.path ? [] : select<ColumnLayout>(`SELECT * FROM winnow.column_layout WHERE ${rowsFor(subject)}`),
    subject.path ? select<TableLayout>(`SELECT * FROM winnow.table_layout WHERE ${rowsFor({ table: subject.table })}`) : [],
  ]);
  return { summary, items, buckets, partitions, layout, partitionKey: table?.partition_by };
}

export async function loadTable(subject: Subject, signal: AbortSignal) {
  const select = <Row>(sql: string) => askAbout<Row>(subject, sql, signal);
  const name = literal(`${subject.table.quotedSchema}.${subject.table.quoted}`);
  const [[layout], columns, indexes, [view]] = await Promise.all([
    select<TableLayout>(`SELECT * FROM winnow.table_layout WHERE ${rowsFor(subject)}`),
    select<ColumnLayout>(`SELECT * FROM winnow.column_layout WHERE ${rowsFor(subject)}`),
    select<{ definition: string }>(
      `SELECT pg_get_indexdef(indexrelid) AS definition FROM pg_catalog.pg_index WHERE indrelid = to_regclass(${name})`,
    ),
    subject.table.kind.endsWith("view")
      ? select<{ definition: string | null }>(`SELECT pg_get_viewdef(to_regclass(${name}), true) AS definition`)
      : [],
  ]);
  return { layout, columns, indexes, definition: view?.definition };
}

/** Returns the keys of a path such as $.a."b c" or $.a[*]. */
const keysOf = (path: string) =>
  (path.match(/\."(?:[^"\\]|\\.)*"|\.[^.["]+/g) ?? []).map((step) =>
    step[1] === '"' ? (JSON.parse(step.slice(1)) as string) : step.slice(1),
  );

/** What the statistics of a path count as values. */
const scalars = ["string", "number", "boolean"];

/** No sketch is kept for a path in each partition, so this reads the table. */
export function comparePartitions(
  { table, column, path = "" }: Subject,
  partitionKey: string,
  isNumeric: boolean,
  signal: AbortSignal,
) {
  const [isArray, hasElements] = [column?.type.endsWith("[]"), path.endsWith("[*]")];
  const own = `whole.${column?.quoted}`;
  const reached = isArray ? `to_jsonb(${own})` : [own, ...keysOf(path).map(literal)].join("->");
  const elements = `strict $${isArray ? ".**" : "[*]"} ? (${scalars.map((type) => `@.type() == "${type}"`).join(" || ")})`;
  // Each row comes once for each of its elements, and once if it has none.
  const [json, join, rows] = hasElements
    ? [
        "winnow_element",
        `LEFT JOIN LATERAL jsonb_path_query(${reached}, ${literal(elements)}, '{}', true) WITH ORDINALITY e (winnow_element, winnow_place) ON true`,
        "count(*) FILTER (WHERE coalesce(winnow_place, 1) = 1)",
      ]
    : [reached, "", "count(*)"];
  const textIf = (types: string[]) =>
    `CASE WHEN jsonb_typeof(${json}) IN (${types.map(literal).join()}) THEN ${json} #>> '{}' END`;
  const text = textIf(scalars);
  const ordered = isNumeric ? `(${textIf(["number"])})::numeric` : text;
  // As JSON, a key that is NULL differs from one that is empty.
  const sql = `SELECT left(substr(jsonb_build_array(${partitionKey})::text, 2), -1) AS partition, ${rows} AS row_count,
      count(*) - count(${text}) AS null_count, approx_count_distinct(${text}) AS distinct_count,
      min(${ordered}) AS min_value, max(${ordered}) AS max_value
    FROM ${table.quotedSchema}.${table.quoted} whole ${join} GROUP BY ${partitionKey} ORDER BY ${partitionKey} LIMIT ${mostPartitions}`;
  return rowsOf<PartitionSummary>(table.isTemporary ? inSession : aside, sql, signal);
}
