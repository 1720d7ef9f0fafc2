// The tables that the tree shows and the editor completes.
import { computed, signal } from "@preact/signals";
import { ask, aside, firstRows, rowsOf } from "../api/aside";
import { reportOf, type Report } from "../api/events";
import { amongQuestions, inSession, session, temporaryTables } from "../api/session";

export interface TableColumn {
  name: string;
  quoted: string;
  type: string;
}

export interface Relation {
  schema: string;
  name: string;
  /** Each as SQL spells it. */
  quotedSchema: string;
  quoted: string;
  kind: string;
  /** Negative if it is not known. */
  rows: number;
  /** Whether its name alone finds it. */
  isVisible: boolean;
  isReadable: boolean;
  isSystem: boolean;
  isTemporary: boolean;
  columns: TableColumn[];
}

const lasting = signal<Relation[] | undefined>(undefined);
const temporary = signal<Relation[]>([]);

export const relations = computed(
  () => lasting.value && [...(temporaryTables.value.length ? temporary.value : []), ...lasting.value],
);
export const functionNames = signal<string[]>([]);
export const databases = signal<string[]>([]);
export const catalogProblem = signal<Report | undefined>(undefined);

export const isCatalogCapped = signal(false);

/** The catalog is read in another session, and in the tab's own a bare name may find another table. */
function referenceTo(table: Relation): string {
  const { search_path, role, session_authorization } = session.value.settings ?? {};
  const mayDiffer = (search_path ?? role ?? session_authorization) !== undefined || temporaryTables.value.includes(table.name);
  return table.isVisible && (table.isTemporary || !mayDiffer) ? table.quoted : `${table.quotedSchema}.${table.quoted}`;
}

const kinds: Record<string, string> = { v: "view", m: "materialized view", f: "foreign table" };

type RelationRow = Record<
  "schema" | "name" | "quoted_schema" | "quoted" | "kind" | "rows" | "visible" | "readable" | "persistence" | "columns",
  string
>;

const relationsWhere = (condition: string) => `
  SELECT n.nspname AS schema, c.relname AS name, quote_ident(n.nspname) AS quoted_schema, quote_ident(c.relname) AS quoted,
    c.relkind AS kind, c.reltuples AS rows, pg_table_is_visible(c.oid) AS visible, c.relpersistence AS persistence,
    has_table_privilege(c.oid, 'SELECT') AS readable, coalesce(a.columns, '[]') AS columns
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace LEFT JOIN (
    SELECT attrelid, json_agg(json_build_object('name', attname, 'quoted', quote_ident(attname), 'type', format_type(atttypid, atttypmod))
      ORDER BY attnum) AS columns
    FROM pg_catalog.pg_attribute WHERE attnum > 0 AND NOT attisdropped GROUP BY attrelid) a ON a.attrelid = c.oid
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND ${condition}
  ORDER BY n.nspname <> 'public', n.nspname IN ('winnow', 'pg_catalog', 'information_schema'), 1, 2`;

const relationOf = (row: RelationRow): Relation => ({
  schema: row.schema,
  name: row.name,
  quotedSchema: row.quoted_schema,
  quoted: row.quoted,
  kind: kinds[row.kind] ?? "table",
  rows: row.kind === "v" ? -1 : Number(row.rows),
  isVisible: row.visible === "t",
  isReadable: row.readable === "t",
  isSystem: ["winnow", "pg_catalog", "information_schema"].includes(row.schema),
  isTemporary: row.persistence === "t",
  columns: JSON.parse(row.columns) as TableColumn[],
});

const namesFrom = async (sql: string) => (await ask<{ name: string }>(sql)).map(({ name }) => name);

export async function loadCatalog() {
  try {
    const sql = relationsWhere("c.relpersistence <> 't' AND has_schema_privilege(n.oid, 'USAGE')");
    const { rows, isCapped } = await amongQuestions(() => firstRows<RelationRow>(aside, sql));
    lasting.value = rows.map(relationOf);
    isCatalogCapped.value = isCapped;
    catalogProblem.value = undefined;
    databases.value = await namesFrom(
      "SELECT datname AS name FROM pg_catalog.pg_database WHERE datallowconn AND NOT datistemplate AND has_database_privilege(oid, 'CONNECT') ORDER BY 1",
    );
    functionNames.value = await namesFrom(
      "SELECT DISTINCT quote_ident(proname) AS name FROM pg_catalog.pg_proc WHERE proname ~ '^[a-z]'",
    );
  } catch (thrown) {
    catalogProblem.value = reportOf(thrown);
  }
}

/** Only the tab's own session can tell which temporary tables are its own. */
export async function loadTemporaryTables() {
  temporary.value = (await rowsOf<RelationRow>(inSession, relationsWhere("n.oid = pg_my_temp_schema()"))).map(relationOf);
  temporaryTables.value = temporary.value.map(({ name }) => name);
}

export const firstRowsOf = (table: Relation) => `SELECT * FROM ${referenceTo(table)} LIMIT 100;`;
