import { clip, plural } from "../../domain/words.ts";
import { type Content, html, type Markup } from "./markup.ts";

export type Tone = "good" | "bad" | "neutral" | "unsure";

interface FirstScreen {
  tone: Tone;
  sentence: string;
  warnings: string[];
  change: Content;
  facts: Content;
}

/** All that a reviewer needs in order to decide. */
export const firstScreen = ({ tone, sentence, warnings, change, facts }: FirstScreen): Markup => html`
  <h1 class="${tone}">${sentence}</h1>
  ${warnings.length > 0 && html`<p class="warning">${warnings.join(" ")}</p>`}
  <div class="screen"><div class="change">${change}</div><dl class="facts">${facts}</dl></div>`;

export const fact = (name: string, value: Content, detail?: Content): Markup =>
  html`<div><dt>${name}</dt><dd><div class="value">${value}</div>${detail}</dd></div>`;

export const note = (text: Content): Content => text && html`<p class="note">${text}</p>`;

export const list = (items: readonly Content[]): Content =>
  items.length > 0 && html`<ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;

/** A box that scrolls, which the keyboard must therefore be able to reach. */
export const scroller = (label: string, content: Content): Markup =>
  html`<div class="scroller" tabindex="0" role="region" aria-label="${label}">${content}</div>`;

export const table = (label: string, head: readonly string[], rows: Content): Markup =>
  scroller(
    label,
    html`<table><thead><tr>${head.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
      <tbody>${rows}</tbody></table>`,
  );

/** While it is ticked, the style sheet hides those rows of its section that have the class `dull`. */
export const filter = (label: string): Markup => html`<label class="filter"><input type="checkbox"> ${label}</label>`;

export const cutNote = (text: string, most: number): Content =>
  text.length > most && note(`${plural(text.length - most, "character")} are left out, at […].`);

/** A parser drops the first line break in a `pre`, unless an element comes before it. */
export const verbatim = (text: string, most: number): Markup =>
  html`<pre><span>${clip(text, most)}</span></pre>${cutNote(text, most)}`;
