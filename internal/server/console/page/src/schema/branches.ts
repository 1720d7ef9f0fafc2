// Lays the catalog out as the rows of a tree.
import { signal } from "@preact/signals";
import { compact, plural } from "../lib/format";
import { pathsOf } from "../statistics/queries";
import type { Subject } from "../statistics/subject";
import type { IconName } from "../ui/Icon";
import type { Relation, TableColumn } from "./catalog";

export interface Branch {
  key: string;
  level: number;
  label: string;
  aside?: string;
  icon?: IconName;
  style?: "schema" | "path" | "remark";
  /** Undefined for a leaf. */
  isOpen?: boolean;
  /** What a click shows the statistics of. */
  subject?: Subject;
  table?: Relation;
}

/** More rows than this in one schema are slow to draw, and of no use to read. */
const mostTables = 500;

const toggled = signal<ReadonlyMap<string, boolean>>(new Map());
const paths = signal<ReadonlyMap<string, string[]>>(new Map());

export function setOpen({ key, subject }: Branch, isOpen: boolean) {
  toggled.value = new Map(toggled.value).set(key, isOpen);
  if (isOpen && subject?.column) {
    // If this fails, so do the column's statistics, which say why.
    pathsOf(subject).then(
      (found) => (paths.value = new Map(paths.value).set(key, found)),
      () => undefined,
    );
  }
}

const keyOf = (...names: string[]) => JSON.stringify(names);

const shortTypes = [
  [/^timestamp(.*) with time zone/, "timestamptz$1"],
  [/ without time zone/, ""],
  [/^character varying/, "varchar"],
  [/^double precision/, "float8"],
] as const;

export const shortType = (type: string) => shortTypes.reduce((text, [long, short]) => text.replace(long, short), type);

function* columnBranches(table: Relation, column: TableColumn): Generator<Branch> {
  const key = keyOf(table.schema, table.name, column.name);
  const isOpen = /^jsonb$|\[\]$/.test(column.type) && table.kind !== "view" ? (toggled.value.get(key) ?? false) : undefined;
  yield { key, level: 3, label: column.name, aside: shortType(column.type), isOpen, subject: { table, column } };
  for (const path of (isOpen && paths.value.get(key)) || []) {
    yield { key: key + path, level: 4, label: path, style: "path", subject: { table, column, path } };
  }
}

function* tableBranches(table: Relation, filter: string): Generator<Branch> {
  const key = keyOf(table.schema, table.name);
  const isNamed = table.name.toLowerCase().includes(filter);
  const isOpen = toggled.value.get(key) ?? !isNamed;
  const icon = table.kind === "view" ? "view" : table.kind === "foreign table" ? "folder" : "table";
  yield { key, level: 2, label: table.name, aside: table.rows < 0 ? undefined : compact(table.rows), icon, isOpen, table };
  if (!isOpen) return;
  if (isNamed) yield { key: `${key} about`, level: 3, label: "Overview", icon: "info", style: "remark", subject: { table } };
  for (const column of table.columns) {
    if (isNamed || column.name.toLowerCase().includes(filter)) yield* columnBranches(table, column);
  }
}

export function* branches(all: Relation[], filter: string): Generator<Branch> {
  const matches = ({ name }: { name: string }) => name.toLowerCase().includes(filter);
  const shown = all.filter(
    (table) => (!table.isSystem || table.schema === "winnow") && (matches(table) || table.columns.some(matches)),
  );
  const schemas = Map.groupBy(shown, (table) => (table.isTemporary ? "pg_temp" : table.schema));
  const first = shown.find((table) => !table.isSystem && !table.isTemporary)?.schema;
  for (const [schema, tables] of schemas) {
    const key = keyOf(schema);
    const isOpen = Boolean(filter) || (toggled.value.get(key) ?? (schema === first || schema === "pg_temp"));
    yield { key, level: 1, label: schema, aside: isOpen ? undefined : String(tables.length), style: "schema", isOpen };
    if (!isOpen) continue;
    for (const table of tables.slice(0, mostTables)) yield* tableBranches(table, filter);
    if (tables.length > mostTables) {
      yield {
        key: `${key} more`,
        level: 2,
        label: `Search to find ${plural(tables.length - mostTables, "more table")}`,
        style: "remark",
      };
    }
  }
}
