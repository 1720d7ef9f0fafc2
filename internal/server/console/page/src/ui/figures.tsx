import type { ComponentChildren } from "preact";
import { portion } from "../lib/format";

/** A bar from one share of its width to another. It always goes with the figure in text. */
export const Bar = ({
  from = 0,
  to,
  tone = "",
  children,
}: {
  from?: number;
  to: number;
  tone?: string;
  children?: ComponentChildren;
}) => (
  <span class={`bar ${tone}`} aria-hidden="true">
    {(to > 0 || tone === "range") && <i style={{ left: `min(${portion(from)}, 100% - 2px)`, width: portion(to - from) }} />}
    {children}
  </span>
);

/** Lists names and values, less those that have no value. */
export const Facts = ({ of, kind = "facts" }: { of: Record<string, ComponentChildren>; kind?: "facts" | "tiles" }) => (
  <dl class={kind}>
    {Object.entries(of).map(
      ([name, value]) =>
        value !== undefined &&
        value !== null &&
        value !== false && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

interface TableProps {
  label: string;
  /** A heading that starts with > is of a column of numbers, and one with ~ is not shown. */
  headings: string[];
  children: ComponentChildren;
}

export const Table = ({ label, headings, children }: TableProps) => (
  <div class="listing" role="group" aria-label={label} tabIndex={0}>
    <table>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th key={heading} scope="col" class={heading.startsWith(">") ? "number" : undefined}>
              <span class={heading.startsWith("~") ? "unseen" : undefined}>{heading.replace(/^[>~]/, "")}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);
