import { type ReactNode, useEffect, useRef } from "react";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";

export interface Series {
  label: string;
  values: (number | null)[];
  look: "area" | "bars" | "dashed" | "dots";
  /** A tone of the theme. */
  tone: "busy" | "warn" | "bad";
}

interface ChartProps {
  label: string;
  x: { label: string; values: number[]; format: (value: number) => string };
  series: Series[];
  formatY: (value: number) => string;
  onPick?: (x: number) => void;
}

const HEIGHT = 140;

/** A canvas knows no CSS variables, so each colour is looked up when it is drawn. */
function colour(element: HTMLElement, name: string, opacity = 100): () => string {
  return () => {
    element.style.outlineColor = `color-mix(in srgb, var(--${name}) ${opacity}%, transparent)`;
    return getComputedStyle(element).outlineColor;
  };
}

function optionsFor(element: HTMLElement, { x, series, formatY }: ChartProps): uPlot.Options {
  const axis = {
    stroke: colour(element, "muted"),
    grid: { stroke: colour(element, "line"), width: 1 },
    ticks: { show: false },
  };
  const shown = (format: (value: number) => string) => (_plot: uPlot, value: number | null) =>
    value === null ? "–" : format(value);
  const hasBars = series.some(({ look }) => look === "bars");
  return {
    width: element.clientWidth,
    height: HEIGHT,
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: { time: false, range: (_plot, min, max) => (hasBars || min === max ? [min - 0.5, max + 0.5] : [min, max]) },
      y: { range: (_plot, _min, max) => [0, max * 1.1 || 1] },
    },
    axes: [
      {
        ...axis,
        grid: { show: false },
        size: 28,
        values: (_plot, ticks) => ticks.map((tick) => (Number.isInteger(tick) ? x.format(tick) : "")),
      },
      { ...axis, size: 64, values: (_plot, ticks) => ticks.map(formatY) },
    ],
    series: [
      { label: x.label, value: shown(x.format) },
      ...series.map(({ label, look, tone }): uPlot.Series => ({
        label,
        value: shown(formatY),
        stroke: colour(element, tone),
        fill: look === "area" || look === "bars" ? colour(element, tone, look === "bars" ? 60 : 15) : undefined,
        dash: look === "dashed" ? [5, 5] : undefined,
        points: { show: look === "dots", size: 7, fill: colour(element, tone) },
        ...(look === "bars" && { paths: uPlot.paths.bars?.({ size: [0.5, 48] }) }),
        ...(look === "dots" && { paths: () => null }),
      })),
    ],
  };
}

export function Chart(props: ChartProps): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const first = useRef(props);
  const { label, x, series, onPick } = props;

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const made = new uPlot(optionsFor(element, first.current), [[]], element);
    plot.current = made;
    const redraw = (): void => made.setSize({ width: element.clientWidth, height: HEIGHT });
    const sizes = new ResizeObserver(redraw);
    sizes.observe(element);
    const leaving = new AbortController();
    addEventListener("themechange", redraw, { signal: leaving.signal });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, { signal: leaving.signal });
    return () => {
      leaving.abort();
      sizes.disconnect();
      made.destroy();
    };
  }, []);
  useEffect(() => plot.current?.setData([x.values, ...series.map(({ values }) => values)]));

  const pick = (): void => {
    const value = x.values[plot.current?.cursor.idx ?? -1];
    if (value !== undefined) onPick?.(value);
  };
  return <div ref={frame} className="chart" role="img" aria-label={label} onClick={pick} />;
}
