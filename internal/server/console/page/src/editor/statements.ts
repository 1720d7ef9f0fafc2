import { ensureSyntaxTree, syntaxTree } from "@codemirror/language";
import type { EditorState } from "@codemirror/state";

/** A part of the editor's text. */
export interface Piece {
  from: number;
  text: string;
}

/** The statement around the cursor, or else the last before it. A selection within that narrows it. */
export function currentStatement(state: EditorState, mayNarrow = true): Piece {
  const cursor = state.selection.main;
  const all = (ensureSyntaxTree(state, state.doc.length, 200) ?? syntaxTree(state)).topNode.getChildren("Statement");
  const around = all.findLast(({ from }) => from <= cursor.from) ?? all[0] ?? { from: 0, to: 0 };
  const { from, to } = mayNarrow && !cursor.empty && cursor.from >= around.from && cursor.to <= around.to ? cursor : around;
  return { from, text: state.sliceDoc(from, to) };
}

export function selectionOrAll(state: EditorState): Piece {
  const { from, to } = state.selection.main.empty ? { from: 0, to: state.doc.length } : state.selection.main;
  return { from, text: state.sliceDoc(from, to) };
}
