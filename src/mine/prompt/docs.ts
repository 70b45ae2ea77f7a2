import { blockAt, textOf } from "./code.ts";
import type { Declaration } from "./outline.ts";

const ABOVE = /^\s*(?:@|#|\/\/|\/?\*)/;
const DOCSTRING = /^[\s\S]*?:[ \t]*(?:#.*)?\n\s*r?("""|''')([\s\S]*?)\1/;
const LEAST_WORDS = 3;

/** The first paragraph of the comment or docstring of a function, class or constant. A member has none. */
export function docOfDeclaration({ name, owner }: Declaration, content?: Buffer): string {
  const lines = owner ? [] : textOf(content).split("\n");
  const declares = new RegExp(String.raw`^(?:\w+\*? )*${name.replaceAll("$", "\\$")}\b`);
  const at = lines.findIndex((line) => declares.test(line) && !/^(from|import) /.test(line));
  if (at < 0) return "";
  const above =
    linesAbove(lines, at)
      .join("\n")
      .split(/\n\s*(?:\*|\/\/+)\s*(?:\n|@)/)[0] ?? "";
  const docstring = DOCSTRING.exec(blockAt(lines, at).join("\n"))?.[2]
    ?.trim()
    .split(/\n\s*\n/)[0];
  return plain(docstring ?? commentsIn(above));
}

/** A test's docstring or, failing that, the comments above it and at its start. */
export function docOf(above: string, body: string): string {
  const opening = /^[^\n]*[{:]\n((?:[ \t]*(?:\/\/|# ).*\n)+)/.exec(body)?.[1] ?? "";
  return plain(DOCSTRING.exec(body)?.[2] ?? commentsIn(`${above}\n${opening}`));
}

/** Comments and decorators. A decorator, such as a table of cases, may run over several lines. */
export function linesAbove(lines: string[], start: number): string[] {
  let from = start;
  for (let at = start - 1; at >= 0 && lines[at]?.trim(); at--) {
    if (ABOVE.test(lines[at] ?? "") && blockAt(lines, at).length + at >= from) from = at;
  }
  return lines.slice(from, start);
}

const commentsIn = (text: string): string => text.match(/(?<=^\s*(?:\/\/+|#|\/?\*+) ).*/gm)?.join(" ") ?? "";

function plain(doc: string): string {
  const words = doc.replace(/\*\/|[-=─]{4,}/g, "").match(/\S+/g) ?? [];
  return words.length < LEAST_WORDS ? "" : words.join(" ");
}
