// The one editor of the page, which other parts may put text in.
import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  currentCompletions,
  insertBracket,
  selectedCompletionIndex,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, insertNewlineAndIndent } from "@codemirror/commands";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { Prec } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
  type KeyBinding,
} from "@codemirror/view";
import { signal } from "@preact/signals";
import type { Report } from "../api/events";
import { draft } from "../history/history";
import { goTo } from "../shell/navigation";
import { colours } from "../ui/Code";
import { completionSources } from "./completion";
import { dialect } from "./dialect";
import type { Piece } from "./statements";

export let editor: EditorView | undefined;
export const hasSelection = signal(false);

/** Enter starts a line after a word that is complete already, or as short as an alias, unless a completion was picked. */
function enter(view: EditorView): boolean {
  const { state } = view;
  const { head } = state.selection.main;
  const typed = state.sliceDoc(state.wordAt(head)?.from ?? head, head).toLowerCase();
  const isAlias = /^\w{1,2}$/.test(typed) && state.sliceDoc(head - typed.length - 1, head - typed.length) !== ".";
  const isDone = isAlias || currentCompletions(state).some(({ label }) => label.toLowerCase() === typed);
  return isDone && selectedCompletionIndex(state) === 0 && closeCompletion(view) && insertNewlineAndIndent(view);
}

/** Left to itself, Chromium carries the colour of replaced text over in a style attribute, which the page's policy forbids. */
function typeOverSelection(event: InputEvent, view: EditorView): boolean {
  const shown = document.getSelection();
  if (event.inputType !== "insertText" || !event.data || !shown || shown.isCollapsed) return false;
  // The editor learns of a new selection a moment after the document.
  const [{ main }, range] = [view.state.selection, shown.getRangeAt(0)];
  const from = main.empty ? view.posAtDOM(range.startContainer, range.startOffset) : main.from;
  const to = main.empty ? view.posAtDOM(range.endContainer, range.endOffset) : main.to;
  const insert = view.state.toText(event.data);
  const typed = view.state.update({
    changes: { from, to, insert },
    selection: { anchor: from + insert.length },
    userEvent: "input.type",
    scrollIntoView: true,
  });
  view.dispatch(insertBracket(view.state, event.data) ?? typed);
  return true;
}

export function createEditor(parent: HTMLElement, keys: KeyBinding[]): EditorView {
  const doc = draft.get();
  editor = new EditorView({
    parent,
    doc,
    selection: { anchor: doc.length },
    extensions: [
      EditorView.cspNonce.of(document.querySelector("script")?.nonce ?? ""),
      EditorView.contentAttributes.of({ "aria-label": "SQL", tabindex: "0" }),
      EditorView.lineWrapping,
      EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      // Tab leaves the editor unless there is a completion to take.
      Prec.highest(keymap.of([...keys, { key: "Enter", run: enter }, { key: "Tab", run: acceptCompletion }])),
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
      dialect.language,
      syntaxHighlighting(colours),
      autocompletion({ override: completionSources, icons: false, filterStrict: true }),
      history(),
      lineNumbers(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      bracketMatching(),
      closeBrackets(),
      placeholder("SELECT …"),
      EditorView.updateListener.of(({ state, docChanged }) => {
        hasSelection.value = !state.selection.main.empty;
        if (docChanged) draft.set(state.doc);
      }),
    ],
  });
  return editor;
}

/** Adds a statement below what is there, and selects it, so that it is what runs next. */
export function addToEditor(sql: string): Piece {
  const text = sql.trim();
  const before = editor?.state.doc.toString() ?? "";
  const kept = before.trimEnd();
  const isThere = kept.endsWith(text) && /(^|\n)$/.test(kept.slice(0, kept.length - text.length));
  const gap = !kept ? "" : kept.endsWith(";") ? "\n\n" : /--.*$/.test(kept) ? "\n;\n\n" : ";\n\n";
  const from = isThere ? kept.length - text.length : kept.length + gap.length;
  goTo("Query");
  editor?.dispatch({
    changes: isThere ? [] : { from: kept.length, to: before.length, insert: gap + text },
    selection: { anchor: from > 0 ? from : text.length, head: from + text.length },
    scrollIntoView: true,
  });
  requestAnimationFrame(() => editor?.focus());
  return { from, text };
}

/** Underlines the word at which a piece failed, unless it has been edited since. Without a place, it clears any mark. */
export function markError(piece: Piece, report?: Report) {
  if (!editor) return;
  const { state } = editor;
  closeCompletion(editor);
  if (report?.offset === undefined || state.sliceDoc(piece.from, piece.from + piece.text.length) !== piece.text) {
    editor.dispatch(setDiagnostics(state, []));
    return;
  }
  // An error at the end of the input is shown on its last character.
  const offset = Math.max(0, Math.min(report.offset, piece.text.trimEnd().length - 1));
  const token = /^(?:'[^'\n]*'|(?:"[^"\n]*"|[\p{L}\p{N}_$.])+|.)/su.exec(piece.text.slice(offset))?.[0] ?? "";
  const from = piece.from + offset;
  editor.dispatch(setDiagnostics(state, [{ from, to: from + token.length, severity: "error", message: report.message }]), {
    effects: EditorView.scrollIntoView(from),
  });
}
