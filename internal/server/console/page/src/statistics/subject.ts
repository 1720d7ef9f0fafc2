import { signal } from "@preact/signals";
import type { Relation, TableColumn } from "../schema/catalog";
import { isDrawerOpen } from "../shell/navigation";

/** A table, one of its columns, or a path within that. */
export interface Subject {
  table: Relation;
  column?: TableColumn;
  path?: string;
}

export const inspected = signal<Subject | undefined>(undefined);

export const keyOf = ({ table, column, path }: Subject) => JSON.stringify([table.schema, table.name, column?.name, path]);

export function inspect(subject: Subject | undefined) {
  inspected.value = subject;
  isDrawerOpen.value = false;
}
