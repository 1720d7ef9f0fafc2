// What the browser keeps of the statements that were written, apart for each role and database.
import { signal } from "@preact/signals";
import { login } from "../api/login";
import { stored } from "../lib/storage";

export interface Entry {
  sql: string;
  /** When it last ran, in milliseconds since 1970. */
  at: number;
  /** How that went, if it has ended. */
  summary?: string;
  failed?: boolean;
}

const mostEntries = 200;
const mostEntryLength = 20_000;
const mostDraftLength = 1_000_000;

/** A password may follow its keyword, in a statement or a connection string, or stand in a URL. */
export const mayHoldSecret = (sql: string) => /password\b\s*(?:=|[eu]?&?'|\$|\/\*|--)|:\/\/[^\s/:]*:[^\s/]*@/i.test(sql);

const own = (name: string) => `${name}.${JSON.stringify([login.peek()?.user, login.peek()?.database])}`;
const kept = () => stored<Entry[]>("local", own("history"), []);

export const entries = signal<Entry[]>([]);

export function loadHistory() {
  entries.value = kept().get();
}

function keep(list: Entry[]) {
  kept().set((entries.value = list));
}

export function remember(entry: Entry) {
  if (mayHoldSecret(entry.sql) || entry.sql.length > mostEntryLength) return;
  // Another tab may have added to it.
  const others = kept()
    .get()
    .filter(({ sql }) => sql !== entry.sql);
  keep([entry, ...others].slice(0, mostEntries));
}

export const clearHistory = () => keep([]);

/** The editor's text, which outlasts a reload. */
export const draft = {
  get: () => stored("session", own("draft"), "").get(),
  set(doc: { length: number; toString(): string }) {
    const text = doc.length > mostDraftLength ? "" : doc.toString();
    stored("session", own("draft"), "").set(mayHoldSecret(text) ? "" : text);
  },
};

addEventListener("storage", loadHistory);
