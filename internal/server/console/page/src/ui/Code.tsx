import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { dialect } from "../editor/dialect";

export const colours = tagHighlighter([
  { tag: [tags.keyword, tags.null, tags.bool], class: "sql-keyword" },
  { tag: tags.typeName, class: "sql-type" },
  { tag: tags.special(tags.string), class: "sql-name" },
  { tag: tags.string, class: "sql-string" },
  { tag: tags.number, class: "sql-number" },
  { tag: tags.comment, class: "sql-comment" },
]);

/** SQL in the editor's colours. */
export function Code({ sql }: { sql: string }) {
  const parts = useMemo(() => {
    const made: ComponentChildren[] = [];
    const add = (text: string, classes: string) => made.push(classes ? <span class={classes}>{text}</span> : text);
    highlightCode(sql, dialect.language.parser.parse(sql), colours, add, () => made.push("\n"));
    return made;
  }, [sql]);
  return <code class="sql">{parts}</code>;
}
