// How values are spelled outside their cells.
import type { Cell } from "../api/events";

/** Indents JSON without parsing it, which would round its numbers. */
export function indentJSON(json: string): string {
  let depth = 0;
  const line = () => `\n${"  ".repeat(Math.min(depth, 40))}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return (depth++, token + line());
    if (token === "}" || token === "]") return (depth--, line() + token);
    if (token === ",") return token + line();
    return token === ":" ? ": " : token.trim();
  });
}

/** Rows as a spreadsheet pastes them, with an apostrophe before text that it would run as a formula. */
export function tabSeparated(rows: Cell[][]): string {
  const field = (cell: Cell) => {
    const text = cell ?? "";
    const safe = /^\s*[-=+@]./s.test(text) && Number.isNaN(Number(text.replace(/^\+/, "x"))) ? `'${text}` : text;
    return /[\t\r\n"]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  return rows.map((row) => row.map(field).join("\t")).join("\n");
}
