// What the server sends, as events.go and its neighbours declare it.

/** Every value is its text, so that no number is rounded. */
export type Cell = string | null;

export interface Column {
  name: string;
  type: string;
  /** pg_type's category: N for numbers, D for dates and times. */
  category: string;
}

export interface Report {
  severity?: string;
  code?: string;
  message: string;
  detail?: string;
  hint?: string;
  where?: string;
  /** The place in the text that was sent. */
  offset?: number;
}

export interface SessionState {
  process?: number;
  transaction?: "open" | "failed";
  settings?: Record<string, string>;
}

export interface Outcome {
  /** Empty for a query that was stopped at the cap. */
  tag: string;
  capped?: "rows" | "bytes";
  isQuery?: boolean;
  milliseconds: number;
}

export interface Progress {
  task: string;
  done: number;
  total: number;
}

export interface Preview {
  /** As SQL spells it. */
  table: string;
  exists: boolean;
  definition?: string;
  columns: Column[];
  count: number;
  sample: Cell[][];
}

export interface ServerEvent {
  session?: SessionState;
  statement?: { from: number; to: number };
  columns?: Column[];
  rows?: Cell[][];
  done?: Outcome;
  notice?: Report;
  file?: string;
  progress?: Progress;
  preview?: Preview;
  error?: Report;
  end?: boolean;
}

export class Failure extends Error {
  constructor(readonly report: Report) {
    super(report.message);
  }
}

export const reportOf = (thrown: unknown): Report =>
  thrown instanceof Failure ? thrown.report : { message: thrown instanceof Error ? thrown.message : String(thrown) };

export const hasCode = (thrown: unknown, code: string) => reportOf(thrown).code === code;

export const canceled = "57014";
export const tooManyConnections = "53300";
