/** What the user has said about an import. All but the table is left to be inferred until then. */
export interface Choices {
  table: string;
  /** By the names of read_csv's arguments, and `sheet`. */
  options: Record<string, string>;
  /** These are by the name that a column has in the files. */
  types: ReadonlyMap<string, string>;
  names: ReadonlyMap<string, string>;
  skipped: ReadonlySet<string>;
  sortBy: string;
  partitionBy: string;
}

export const noChoices: Choices = {
  table: "",
  options: {},
  types: new Map(),
  names: new Map(),
  skipped: new Set(),
  sortBy: "",
  partitionBy: "",
};

/** The body of a request, as import.go reads it. */
export function requestFor(
  files: string[],
  { table, options: { sheet, ...options }, types, names, skipped, sortBy, partitionBy }: Choices,
): string {
  const kept = (given: ReadonlyMap<string, string>) => [...given].filter(([column, value]) => value && !skipped.has(column));
  const valuesOf = (name: string, text: string) => (name === "nulls" ? text.split(",").map((value) => value.trim()) : [text]);
  return JSON.stringify({
    files,
    table,
    sheet,
    options: {
      ...Object.fromEntries(Object.entries(options).flatMap(([name, text]) => (text ? [[name, valuesOf(name, text)]] : []))),
      types: kept(types).map(([column, type]) => `${column}=${type}`),
      skip_columns: [...skipped],
    },
    renamed: Object.fromEntries(kept(names).filter(([column, name]) => column !== name)),
    sortBy: sortBy ? sortBy.split(",") : [],
    partitionBy: partitionBy ? [partitionBy] : [],
  });
}
