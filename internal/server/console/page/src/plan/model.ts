// Reads the JSON of EXPLAIN.
import type { Result } from "../result/run";

type Properties = Record<string, string | number | undefined>;
type RawNode = Properties & { Plans?: RawNode[] };

export interface Level {
  name: string;
  read: number;
  total: number;
}

export interface Step {
  title: string;
  /** The table or CTE that it works on. */
  subject?: string;
  isSubplan: boolean;
  details: [name: string, text: string][];
  /** Rows, for each time that it runs. */
  estimate?: number;
  low?: number;
  high?: number;
  source?: string;
  actual?: number;
  /** Undefined without ANALYZE, and zero if it never ran. */
  loops?: number;
  /** Milliseconds to its first row and its last, with those of its inputs. */
  first?: number;
  last?: number;
  memory?: number;
  spilled?: number;
  bytesRead?: number;
  bytesCached?: number;
  funnel: Level[];
  skippedBy?: string;
  notSkipped?: string;
  hint?: string;
  inputs: Step[];
}

export interface QueryPlan {
  root: Step;
  planning?: number;
  execution?: number;
  memory?: number;
  spilled?: number;
}

const levels = ["Manifests", "Partitions", "Files", "Row Groups", "Pages", "Miniblocks"];

/** The texts that have a place of their own. Any other is listed as it comes. */
const placed = new Set(
  "Node Type,Join Type,Operation,Relation Name,CTE Name,Alias,Parent Relationship,Output,Estimate Source,Skipped By,Not Skipped,Hint".split(
    ",",
  ),
);

const numberIn = (node: Properties, name: string) => (typeof node[name] === "number" ? node[name] : undefined);
const textIn = (node: Properties, name: string) => (typeof node[name] === "string" ? node[name] : undefined);

function stepOf(node: RawNode): Step {
  const number = (name: string) => numberIn(node, name);
  const text = (name: string) => textIn(node, name);
  const inputs = (node.Plans ?? []).map(stepOf);
  const isSubplan = text("Parent Relationship") === "SubPlan";
  // Computing columns is no step of its own, as in EXPLAIN without VERBOSE.
  if (text("Node Type") === "Project" && inputs[0] && inputs.length === 1) return { ...inputs[0], isSubplan };
  const [loops, rows, join] = [number("Actual Loops"), number("Actual Rows"), text("Join Type")];
  return {
    title: (text("Operation") ?? text("Node Type") ?? "") + (join && join !== "Inner" ? ` (${join.toLowerCase()})` : ""),
    subject: [text("Relation Name") ?? text("CTE Name"), text("Alias")].filter(Boolean).join(" "),
    isSubplan,
    details: Object.entries(node).flatMap(([name, value]): Step["details"] =>
      typeof value === "string" && !placed.has(name) ? [[name, value]] : [],
    ),
    estimate: number("Plan Rows"),
    low: number("Plan Rows Low"),
    high: number("Plan Rows High"),
    source: text("Estimate Source"),
    actual: loops && rows !== undefined ? rows / loops : undefined,
    loops,
    first: number("Actual Startup Time"),
    last: number("Actual Total Time"),
    memory: number("Peak Memory Bytes"),
    spilled: number("Temp Written Bytes"),
    bytesRead: number("Bytes Read"),
    bytesCached: number("Bytes Cached"),
    funnel: levels
      .map((name) => ({ name, read: number(`${name} Read`) ?? 0, total: number(`${name} Total`) ?? 0 }))
      .filter(({ total }) => total > 0),
    skippedBy: text("Skipped By"),
    notSkipped: text("Not Skipped"),
    hint: text("Hint"),
    inputs,
  };
}

const known = new WeakMap<Result, QueryPlan>();

/** Returns the plan in the result of an EXPLAIN (FORMAT JSON), and undefined for any other. */
export function planIn(result: Result): QueryPlan | undefined {
  const json = result.rows[0]?.[0];
  if (!known.has(result) && result.outcome?.tag === "EXPLAIN" && result.columns?.[0]?.type === "json" && json) {
    const [top] = JSON.parse(json) as [Properties & { Plan: RawNode }];
    const [planning, execution, memory, spilled] = [
      "Planning Time",
      "Execution Time",
      "Peak Memory Bytes",
      "Temp Written Bytes",
    ].map((name) => numberIn(top, name));
    known.set(result, { root: stepOf(top.Plan), planning, execution, memory, spilled });
  }
  return known.get(result);
}

export const stepsOf = (step: Step): Step[] => [step, ...step.inputs.flatMap(stepsOf)];
