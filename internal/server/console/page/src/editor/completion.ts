import { completeFromList, ifNotIn, type Completion, type CompletionSource } from "@codemirror/autocomplete";
import { schemaCompletionSource, type SQLNamespace } from "@codemirror/lang-sql";
import { computed } from "@preact/signals";
import { functionNames, relations, type Relation } from "../schema/catalog";
import { dialect, keywords, typeNames } from "./dialect";
import { currentStatement } from "./statements";

const columnsOf = (table: Relation): Completion[] =>
  table.columns.map(({ name, quoted, type }) => ({ label: name, apply: quoted, detail: type, type: "property", boost: 3 }));

/** In the library's namespaces, a dot in a key starts another level. */
const key = (name: string) => name.replaceAll(".", "\\.");

const fromSchema = computed(() => {
  const top = new Map<string, SQLNamespace>();
  for (const [schema, tables = []] of Map.groupBy(relations.value ?? [], (table) => table.schema)) {
    const entries = tables.map((table): [string, SQLNamespace] => [
      key(table.name),
      {
        self: { label: table.name, apply: table.quoted, detail: table.kind, type: "class", boost: table.isSystem ? -2 : 2 },
        children: columnsOf(table),
      },
    ]);
    top.set(key(schema), {
      self: { label: schema, apply: tables[0]?.quotedSchema, detail: "schema", type: "namespace" },
      children: Object.fromEntries(entries),
    });
    entries.forEach(([name, entry], i) => tables[i]?.isVisible && top.set(name, entry));
  }
  return schemaCompletionSource({ dialect, schema: Object.fromEntries(top) });
});

const wordsIn = (spell: (keyword: string) => string) =>
  computed(() =>
    completeFromList([
      ...keywords.map((word) => ({ label: spell(word), type: "keyword", boost: 1 })),
      ...typeNames.map((label) => ({ label, type: "type", detail: "type", boost: -1 })),
      ...functionNames.value
        .filter((name) => !typeNames.includes(name))
        .map((label) => ({ label, type: "function", detail: "function", boost: -1 })),
    ]),
  );

const [lowerWords, upperWords] = [wordsIn((word) => word), wordsIn((word) => word.toUpperCase())];

/** Keywords follow the case that they are begun in. */
const words: CompletionSource = (context) => (context.matchBefore(/\b[a-z]\w*/) ? lowerWords : upperWords).value(context);

/** Offers the columns of every table that the statement names, which the library does only after a dot. */
const mentionedColumns: CompletionSource = (context) => {
  const names = currentStatement(context.state, false).text.match(/"(?:[^"]|"")+"|[\p{L}\p{N}_]+/gu) ?? [];
  const mentioned = new Set(
    names.map((name) => (name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name.toLowerCase())),
  );
  const word = context.matchBefore(/\w*/);
  if (!word || (!word.text && !context.explicit)) return null;
  return {
    from: word.from,
    options: (relations.value ?? []).filter(({ name }) => mentioned.has(name)).flatMap(columnsOf),
    validFor: /^\w*$/,
  };
};

const unqualified =
  (source: CompletionSource): CompletionSource =>
  (context) =>
    context.matchBefore(/[."]\w*|\b\d\w*/) ? null : source(context);

const inCode = (source: CompletionSource) => ifNotIn(["String", "LineComment", "BlockComment"], source);

export const completionSources = [
  inCode((context) => fromSchema.value(context)),
  inCode(unqualified(mentionedColumns)),
  inCode(unqualified(words)),
];
