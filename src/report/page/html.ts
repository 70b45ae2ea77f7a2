import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { clip, plural, printable } from "../../domain/words.ts";
import { packagedFile } from "../../store/layout.ts";

/** Finished HTML. Outside this file only `html` can make one, so all other text is escaped on its way in. */
class Markup {
  constructor(readonly source: string) {}
}

export type { Markup };

/** Lists are joined, and `false` and `undefined` leave nothing, so that conditions need no `else`. */
export type Content = Markup | string | number | false | undefined | readonly Content[];

/** A template whose values are text. In an attribute, a value must be between double quotes. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  // Indentation is for the reader of the source, and would be most of a large page.
  return new Markup(parts.map((part, at) => part.replace(/\n\s*/g, "\n") + render(values[at])).join(""));
}

/** For evolve's own style sheets, in which an entity would not be read as one. */
export const styleElement = (css: string): Markup => new Markup(`<style>${css}</style>`);

function render(content: Content): string {
  if (content === undefined || content === false) return "";
  if (content instanceof Markup) return content.source;
  if (typeof content === "object") return content.map(render).join("");
  return printable(String(content)).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

export type Tone = "good" | "bad" | "neutral" | "unsure";

interface FirstScreen {
  tone: Tone;
  sentence: string;
  warnings: string[];
  change: Content;
  facts: Content;
  /** On a narrow screen it comes after the facts, and otherwise under the change. */
  why?: Content;
}

/** All that a reviewer needs in order to decide. */
export const firstScreen = ({ tone, sentence, warnings, change, facts, why }: FirstScreen): Markup => html`
  <h1 class="${tone}">${sentence}</h1>
  ${warnings.length > 0 && html`<p class="warning">${warnings.join(" ")}</p>`}
  <div class="screen"><div class="change">${change}</div><dl class="facts">${facts}</dl>
    ${why && html`<div class="why"><h2>Why</h2>${why}</div>`}</div>`;

export const fact = (name: string, value: Content, detail?: Content): Markup =>
  html`<div><dt>${name}</dt><dd><div class="value">${value}</div>${detail}</dd></div>`;

export const note = (text: Content): Content => text && html`<p class="note">${text}</p>`;

/** One of evolve's own sentences, whose commands are between backticks. */
export const prose = (text: string): Content =>
  text.split("`").map((part, at) => (at % 2 === 1 ? html`<code>${part}</code>` : part));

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

export interface TableRow {
  id?: string;
  /** See `filter`. */
  dull: boolean;
  /** The first names the row. */
  cells: Content[];
}

/** On a narrow screen each row becomes a block, so that no column is out of view. */
export function stackedTable(label: string, head: readonly string[], rows: TableRow[]): Markup {
  const views = rows.map(
    ({ id, dull, cells: [name, ...cells] }) => html`<tr ${id && html`id="${id}"`} class="${dull && "dull"}">
      <th scope="row">${name}</th>${cells.map((cell, at) => html`<td data-label="${head[at + 1]}">${cell}</td>`)}</tr>`,
  );
  return html`<div class="stacked">${table(label, head, views)}</div>`;
}

/** While it is ticked, the style sheet hides those rows of its section that have the class `dull`. */
export const filter = (label: string): Markup => html`<label class="filter"><input type="checkbox"> ${label}</label>`;

export const cutNote = (text: string, most: number): Content =>
  text.length > most && note(`${plural(text.length - most, "character")} are left out, at […].`);

/** A parser drops the first line break in a `pre`, unless an element comes before it. */
export const verbatim = (text: string, most: number): Markup =>
  html`<pre><span>${clip(text, most)}</span></pre>${cutNote(text, most)}`;

const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** A unified diff in colour. Every line stays as it is written, so one that mimics a header hides nothing. */
export function diffView(label: string, diff: string, most = 300_000): Markup {
  const lines = clip(diff, most).replace(/\n$/, "").split(/\r?\n/);
  const startsFile = (at: number): boolean => /^--- .*\n\+\+\+ .*\n@@ /.test(lines.slice(at, at + 3).join("\n"));
  const runs: { kind: string; lines: string[] }[] = [];
  for (const [at, line] of lines.entries()) {
    const kind =
      line.startsWith("diff ") || startsFile(at) || startsFile(at - 1) ? "file" : (KINDS[line.charAt(0)] ?? "same");
    if (runs.at(-1)?.kind !== kind) runs.push({ kind, lines: [] });
    runs.at(-1)?.lines.push(line);
  }
  const spans = runs.map(({ kind, lines }) => html`<span class="${kind}">${lines.join("\n")}</span>`);
  const count = (wanted: string): number => runs.flatMap(({ kind, lines }) => (kind === wanted ? lines : [])).length;
  // A box that scrolls can look whole, so it says how much it holds.
  const size = note(`${plural(count("added"), "line")} added, ${count("removed")} removed.`);
  return html`${scroller(label, html`<pre class="diff">${spans}</pre>`)}${cutNote(diff, most) || size}`;
}

export interface Page {
  title: string;
  /** The address of the lineage, from this page. */
  lineage?: string;
  /** The first screen. */
  top: Markup;
  /** One without a body is left out. */
  sections: { id: string; title: string; body: Content }[];
}

const SHEETS = ["base", "verdict", "charts", "trials"];

/** One file that needs nothing else. It has no script, and its policy allows none and no request of any kind. */
export async function documentOf({ title, lineage, top, sections }: Page): Promise<string> {
  const sheets = SHEETS.map((name) => readFile(packagedFile(`src/report/styles/${name}.css`), "utf8"));
  // A browser hashes the sheet after it has turned CRLF into LF.
  const css = (await Promise.all(sheets)).join("").replaceAll("\r\n", "\n");
  const hash = createHash("sha256").update(css).digest("base64");
  const shown = sections.filter(({ body }) => body);
  return html`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy"
        content="default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>${title} · evolve</title>
      ${styleElement(css)}
    </head>
    <body>
      <header>
        <p><b>evolve</b> ${title}</p>
        <nav aria-label="Sections">${shown.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}
          ${lineage && html`<a href="${lineage}">All generations</a>`}</nav>
      </header>
      <main>
        ${top}
        ${shown.map(({ id, title, body }) => html`<section id="${id}" tabindex="-1"><h2>${title}</h2>${body}</section>`)}
      </main>
    </body>
    </html>
  `.source;
}
