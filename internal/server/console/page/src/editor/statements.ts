import type { EditorState } from "@codemirror/state";
import { dialect } from "./dialect";

/** A part of the editor's text. */
export interface Piece {
  from: number;
  text: string;
}

/** It parses all the text anew, since the editor's own tree may not have reached the end, and half a statement must never run. */
function statementsIn(text: string) {
  const all: { from: number; to: number }[] = [];
  let isInBody = false;
  for (const node of dialect.language.parser.parse(text).topNode.getChildren("Statement")) {
    const words: string[] = [];
    for (let child = node.firstChild; child; child = child.nextSibling) {
      if (!child.name.endsWith("Comment")) words.push(text.slice(child.from, child.to).toLowerCase());
    }
    all.push({ from: (isInBody ? all.pop() : undefined)?.from ?? node.from, to: node.to });
    // The body of a function, from BEGIN ATOMIC to END, has semicolons of its own.
    const body = words.findIndex((word, i) => words[0] === "create" && word === "atomic" && words[i - 1] === "begin");
    isInBody = isInBody ? words[0] !== "end" : body >= 0 && words[body + 1] !== "end";
  }
  return all;
}

/**
 * The statement around the cursor. Between two it is the first, unless the cursor is in the indentation or the comments
 * that lead to the second. A selection within the statement narrows it.
 */
export function currentStatement(state: EditorState, mayNarrow = true): Piece {
  const cursor = state.selection.main;
  const at = cursor.from + Math.max(0, state.sliceDoc(cursor.from, cursor.to).search(/\S/));
  const line = state.doc.lineAt(at);
  const all = statementsIn(state.doc.toString());
  const [before, after] = [all.findLast(({ from }) => from <= at), all.find(({ from }) => from > at)];
  const leadsOn = !before || (before.to < line.from && /\S/.test(line.text));
  const around = (leadsOn ? after : undefined) ?? before ?? { from: 0, to: 0 };
  const { from, to } = mayNarrow && !cursor.empty && cursor.from >= around.from && cursor.to <= around.to ? cursor : around;
  return { from, text: state.sliceDoc(from, to) };
}

export function selectionOrAll(state: EditorState): Piece {
  const { from, to } = state.selection.main.empty ? { from: 0, to: state.doc.length } : state.selection.main;
  return { from, text: state.sliceDoc(from, to) };
}
