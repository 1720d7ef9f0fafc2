type Numeric = number | string;

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const count = (n: Numeric) => whole.format(Number(n));
export const compact = (n: Numeric) => (Math.abs(Number(n)) < 1e15 ? short.format(Number(n)) : Number(n).toExponential(1));
export const plural = (n: Numeric, noun: string) => `${count(n)} ${noun}${Math.round(Number(n)) === 1 ? "" : "s"}`;
export const times = (factor: number) => `${factor < 10 ? factor.toFixed(1) : count(factor)}×`;

/** Says 0% and 100% only where they are exact. */
export function percent(share: number): string {
  if (!(share > 0)) return "0%";
  if (share < 0.0001) return "<0.01%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${Number((share * 100).toPrecision(share < 0.1 ? 2 : 3))}%`;
}

export function bytes(n: Numeric): string {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, Number(n))) / 10));
  return `${rough.format(Number(n) / 1024 ** power)} ${units[power]}`;
}

export function duration(milliseconds: Numeric): string {
  const ms = Math.max(0, Number(milliseconds));
  const seconds = Math.floor(ms / 1000);
  if (ms < 999.5) return `${ms.toFixed(ms < 1 ? 2 : ms < 10 ? 1 : 0)} ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(seconds < 10 ? 2 : 1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${count(Math.floor(seconds / 3600))} h ${Math.floor(seconds / 60) % 60} min`;
}

export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const oneLine = (sql: string, most = 300) =>
  sql
    .slice(0, most * 4)
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, most);

/** A statement on one line, less the comments that have lines of their own and would seem to take in the rest. */
export const gist = (sql: string, most?: number) => oneLine(sql.slice(0, 4000).replace(/^[ \t]*--.*\n/gm, ""), most);

export const px = (n: number) => `${n}px`;
/** A share of a width, for a style. */
export const portion = (share: number) => `${100 * Math.min(1, Math.max(0, share || 0))}%`;

/** Places the text of a number, a date or a timestamp on an axis, the last two in seconds by the clock that they show. Else NaN. */
export function position(text: string | null): number {
  const moment = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d(?:\.\d+)?)(?:Z|[-+][\d:]+)?)?$/.exec(text ?? "");
  if (moment) return Date.parse(`${moment[1]}T${moment[2] ?? "00:00:00"}Z`) / 1000;
  return /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text ?? "") ? Number(text) : NaN;
}
