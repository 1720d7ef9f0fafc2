import type { Cell, Column } from "../api/events";
import { shortType } from "../schema/branches";

// In pixels. grid.css has the same heights.
export const rowHeight = 28;
export const headerHeight = 44;
const characterWidth = 7.6;
const padding = 26;
const [leastWidth, mostWidth] = [64, 440];

/** So many rows decide how wide a column starts. */
export const measuredRows = 300;

export function widthsFor(columns: Column[], rows: Cell[][]): number[] {
  const sample = [...rows.slice(0, measuredRows), ...rows.slice(-measuredRows)];
  return columns.map(({ name, type }, i) => {
    const longest = Math.max(name.length, shortType(type).length * 0.85, ...sample.map((row) => (row[i] ?? "NULL").length));
    const most = columns.length < 3 ? 2 * mostWidth : mostWidth;
    return Math.ceil(Math.min(most, Math.max(leastWidth, longest * characterWidth + padding)));
  });
}

export const gutterFor = (rows: number) => Math.ceil(Math.max(2, String(rows).length) * characterWidth + 20);

/** Where each column starts, and lastly where they all end. */
export function edgesOf(widths: number[], start: number): number[] {
  let edge = start;
  return [start, ...widths.map((width) => (edge += width))];
}

export const range = (from: number, to: number) => Array.from({ length: Math.max(0, to - from) }, (_, i) => from + i);
