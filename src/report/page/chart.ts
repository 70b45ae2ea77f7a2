import type { Interval } from "../../domain/verdict.ts";
import { describeGain, points } from "../../domain/words.ts";
import { type Content, html, type Markup, note, type Tone } from "./html.ts";

export type Point = readonly [x: number, y: number];

export interface Axis {
  from: number;
  to: number;
  ticks: number[];
  label(value: number): string;
}

export type Layer = { tone: Tone } & (
  | { kind: "line"; points: Point[] }
  | { kind: "dots"; points: Point[]; radius: number }
  | { kind: "rule"; y: number; label: string }
  | { kind: "shade"; until: number }
);

export interface Chart {
  title: string;
  /** What it shows, in words. It also replaces the picture in a screen reader. */
  caption: string;
  x: Axis;
  y: Axis;
  layers: Layer[];
}

const [WIDTH, HEIGHT] = [560, 250];
const [LEFT, RIGHT, TOP, BOTTOM] = [58, WIDTH - 36, 20, HEIGHT - 28];

export function chart({ title, caption, x, y, layers }: Chart): Markup {
  const scale = { x: scaleOf(x, LEFT, RIGHT), y: scaleOf(y, BOTTOM, TOP) };
  const rows = y.ticks.map(
    (tick) => html`<line class="grid" x1="${LEFT}" x2="${RIGHT}" y1="${scale.y(tick)}" y2="${scale.y(tick)}"/>
      <text text-anchor="end" x="${LEFT - 8}" y="${scale.y(tick) + 4}">${y.label(tick)}</text>`,
  );
  const columns = x.ticks.map(
    (tick) => html`<text text-anchor="middle" x="${scale.x(tick)}" y="${BOTTOM + 20}">${x.label(tick)}</text>`,
  );
  return html`<figure><h3>${title}</h3>
    <svg class="chart" viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${title}">
      ${rows}${columns}${layers.map((layer) => html`<g class="${layer.tone}">${draw(layer, scale)}</g>`)}
    </svg>
    <figcaption>${note(caption)}</figcaption></figure>`;
}

/** About five round steps from 0 that cover `most`, none smaller than `least`. */
export function axisUpTo(most: number, least: number, label: Axis["label"]): Axis {
  const rough = Math.max(most / 5, least);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((times) => times * unit >= rough) ?? 10);
  const steps = Math.max(1, Math.ceil(most / step));
  return { from: 0, to: steps * step, ticks: Array.from({ length: steps + 1 }, (_, at) => at * step), label };
}

export const SHARE_AXIS: Axis = { from: 0, to: 1, ticks: [0, 0.25, 0.5, 0.75, 1], label: (share) => `${100 * share}%` };

type Scale = (value: number) => number;

function scaleOf({ from, to }: Axis, start: number, end: number): Scale {
  return (value) => Number((start + ((end - start) * (value - from)) / (to - from)).toFixed(1));
}

function draw(layer: Layer, { x, y }: { x: Scale; y: Scale }): Content {
  const path = (points: Point[]): string => points.map((point) => `${x(point[0])},${y(point[1])}`).join(" ");
  switch (layer.kind) {
    case "line":
      return html`<polyline points="${path(layer.points)}"/>`;
    case "dots":
      return layer.points.map((point) => html`<circle cx="${x(point[0])}" cy="${y(point[1])}" r="${layer.radius}"/>`);
    case "rule":
      return html`<line class="rule" x1="${LEFT}" x2="${RIGHT}" y1="${y(layer.y)}" y2="${y(layer.y)}"/>
        <text class="tag" x="${LEFT + 6}" y="${y(layer.y) - 6}">${layer.label}</text>`;
    case "shade":
      return html`<rect x="${LEFT}" y="${TOP}" width="${x(layer.until) - LEFT}" height="${BOTTOM - TOP}"/>`;
  }
}

/** A gain and its interval, on a scale from -100 to +100 points with a line at no change. */
function intervalBar(gain: Interval): Markup {
  const x = (score: number): string => `${(50 + 48 * score).toFixed(1)}%`;
  const tone = gain.low >= 0 && gain.estimate > 0 ? "good" : gain.high < 0 ? "bad" : "neutral";
  return html`<svg class="interval ${tone}" role="img" aria-label="${describeGain(gain)}">
    <line class="track" x1="${x(-1)}" x2="${x(1)}" y1="50%" y2="50%"/>
    <line class="span" x1="${x(gain.low)}" x2="${x(gain.high)}" y1="50%" y2="50%"/>
    <line class="zero" x1="50%" x2="50%" y1="0" y2="100%"/>
    <circle cx="${x(gain.estimate)}" cy="50%" r="5"/></svg>`;
}

/** Labelled intervals on one scale. */
export function intervalRows(rows: { label: string; gain: Interval }[]): Markup {
  const row = ({ label, gain }: (typeof rows)[number]): Markup =>
    html`<span>${label}</span>${intervalBar(gain)}<span class="range">${points(gain.low)} to ${points(gain.high)}</span>`;
  return html`<div class="intervals">${rows.map(row)}
    <span></span><span class="scale" aria-hidden="true"><span>worse</span><span>0</span><span>better</span></span></div>`;
}
