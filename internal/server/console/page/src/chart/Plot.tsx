import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { useSize } from "../lib/useSize";
import { theme } from "../shell/theme";
import type { Series } from "./series";

interface Props {
  xLabel: string;
  isTime: boolean;
  isScatter: boolean;
  xs: number[];
  series: Series[];
}

const leastHeight = 120;
const tick = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });
const exact = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });

/** A canvas knows no variables of CSS. */
function resolved(host: HTMLElement, name: string): string {
  host.style.outlineColor = `var(--${name})`;
  return getComputedStyle(host).outlineColor;
}

export function Plot({ xLabel, isTime, isScatter, xs, series }: Props) {
  const hostRef = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(hostRef);
  const shade = theme.value;
  useLayoutEffect(() => {
    const element = hostRef.current;
    if (!element || !width) return undefined;
    element.dataset.theme = shade;
    const rule = { stroke: resolved(element, "line"), width: 1 };
    const axis: uPlot.Axis = {
      stroke: resolved(element, "muted"),
      grid: rule,
      ticks: rule,
      font: `11px ${getComputedStyle(element).fontFamily}`,
    };
    const values = (_: uPlot, ticks: number[]) =>
      ticks.map((n) => (Math.abs(n) < 1e4 ? String(Number(n.toPrecision(10))) : tick.format(n)));
    const moment = (seconds: number) =>
      new Date(seconds * 1000)
        .toISOString()
        .replace("T", " ")
        .replace(/( 00:00:00)?\.000Z|Z/, "");
    const plot = new uPlot(
      {
        width,
        height,
        tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
        fmtDate: (template) => uPlot.fmtDate(template.replace("{M}/{D}", "{MMM} {D}").replace("/{YY}", " {YYYY}")),
        scales: { x: { time: isTime } },
        axes: [isTime ? { ...axis, space: 70 } : { ...axis, values }, { ...axis, values, size: 64 }],
        cursor: { y: false },
        series: [
          { label: xLabel, value: (_, x: number | null) => (x === null ? "" : isTime ? moment(x) : exact.format(x)) },
          ...series.map(({ label }, i): uPlot.Series => {
            const stroke = resolved(element, `series-${i}`);
            const marks = isScatter ? { paths: () => null, points: { show: true, size: 4, width: 0, fill: stroke } } : {};
            return {
              label,
              stroke,
              width: 1.75,
              spanGaps: true,
              value: (_, y: number | null) => (y === null ? "" : exact.format(y)),
              ...marks,
            };
          }),
        ],
      },
      [xs, ...series.map((each) => each.values)],
      element,
    );
    // The legend's height is known only once it has wrapped.
    plot.setSize({ width, height: Math.max(leastHeight, height - (element.querySelector(".u-legend")?.clientHeight ?? 0) - 4) });
    return () => plot.destroy();
  }, [xLabel, isTime, isScatter, xs, series, width, height, shade]);
  return (
    <div
      ref={hostRef}
      class="plot"
      role="img"
      aria-label={`Chart of ${series.map(({ label }) => label).join(", ")} by ${xLabel}`}
    />
  );
}
