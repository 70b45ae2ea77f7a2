import type { Interval } from "../../domain/verdict.ts";
import { describeGain, points } from "../../domain/words.ts";
import { html, type Markup } from "./markup.ts";

/** A gain and its interval, on a scale from -100 to +100 points with a line at no change. */
export function intervalBar(gain: Interval): Markup {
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
