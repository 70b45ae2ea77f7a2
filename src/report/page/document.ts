import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { packagedFile } from "../../store/layout.ts";
import { type Content, html, type Markup, styleElement } from "./markup.ts";

export interface Page {
  title: string;
  /** The first screen. */
  top: Markup;
  /** One without a body is left out. */
  sections: { id: string; title: string; body: Content }[];
}

const SHEETS = ["base", "verdict", "charts", "trials"];

/** One file that needs nothing else. It has no script, and its policy allows none and no request of any kind. */
export async function documentOf({ title, top, sections }: Page): Promise<string> {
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
        <nav aria-label="Sections">${shown.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}</nav>
      </header>
      <main>
        ${top}
        ${shown.map(({ id, title, body }) => html`<section id="${id}" tabindex="-1"><h2>${title}</h2>${body}</section>`)}
      </main>
    </body>
    </html>
  `.source;
}
