import { posix } from "node:path";
import { addedLines, type FixFile } from "../fix.ts";

const MOST_CHARACTERS = 2 ** 20;

export const NAME = String.raw`[\p{L}_$][\p{L}\p{N}_$]*`;
export const STRING = /(?<!\\)"(?:[^"\\\n]|\\.)*"|(?<!\\)'(?:[^'\\\n]|\\.)*'|`[^`\n]*`/g;
const COMMENT = new RegExp(
  String.raw`"""[^]*?"""|'''[^]*?'''|(${STRING.source})|/\*[^]*?\*/|(?<![:\\])//.*|(?<!\S)#(?![\w[]).*`,
  "g",
);
/** A long message is often written in parts. */
const JOINT = /["'`](?:\s*\+)?[ \t]*\n\s*(?:\+\s*)?[fr]?["'`]/g;

/** A file's text. Generated and binary files count as empty. */
export function textOf(content: Buffer | string = ""): string {
  const text = String(content);
  return text.length > MOST_CHARACTERS || text.includes("\0") ? "" : text.replaceAll("\r\n", "\n");
}

/** Without comments, in any of the usual languages. */
export const codeOf = (content?: Buffer | string): string => textOf(content).replace(COMMENT, "$1");

/** The new lines of a file, without its comments. */
export const addedCode = ({ before, content }: FixFile): string[] => addedLines(codeOf(before), codeOf(content));

export const wordsIn = (code: string): Set<string> => new Set(code.match(new RegExp(NAME, "gu")));

export const stringsIn = (code: string): string[] =>
  (code.replace(JOINT, "").match(STRING) ?? []).map((text) => text.slice(1, -1).replace(/\\(["'`])/g, "$1"));

const indentOf = (line: string): number => line.search(/\S|$/);

/** The line at `start` and those that belong to it: the deeper ones, and the brackets that close it. */
export function blockAt(lines: readonly string[], start: number): string[] {
  const indent = indentOf(lines[start] ?? "");
  const belongs = (line: string) => !line.trim() || indentOf(line) > indent || /^\s*[)\]}]/.test(line);
  let end = start + 1;
  while (end < lines.length && belongs(lines[end] ?? "")) {
    if (lines[end]?.trim() && indentOf(lines[end] ?? "") < indent) break;
    end++;
  }
  return lines.slice(start, end);
}

/** Something that a file declares outside the bodies of its functions. */
export interface Declaration {
  name: string;
  /** The class, interface or enum that it belongs to. */
  owner?: string;
  /** Only a function has them. */
  parameters?: string[];
  body?: string;
}

const MODIFIERS = String.raw`^\s*(?:(?:export|default|declare|abstract|pub(?:\(\w+\))?|public|private|protected|static|readonly|override|async|get|set) +)*`;
const starting = (pattern: string): RegExp => new RegExp(MODIFIERS + pattern.replace("NAME", () => `(${NAME})`), "u");

const TYPE = starting("(?:class|interface|(?:const )?enum|struct|trait|type|impl(?:<[^>]*>)?(?: \\S+ for)?) +NAME");
const FUNCTIONS = [
  starting(String.raw`(?:function\*?|def|fn|func(?: \([^)]*\))?) +NAME`),
  starting(String.raw`(?:(?:const|let|var) +|(?:module\.)?exports\.)NAME(?= = (?:async )?(?:function\b|\(.*=>|\($))`),
];
const METHOD = starting(String.raw`NAME\??(?=(?:<.*>)?\()`);
const VALUE = starting(String.raw`(?:(?:const|let|var) +|(?:module\.)?exports\.)?NAME\??(?=: | = |,$)`);
const ASSIGNED_FIELD = new RegExp(String.raw`\b(?:this|self)\.(${NAME})(?:: [^=\n]+)? = `, "gu");

/** Reads indentation alone, so that one reader serves the usual languages. `code` has no comments. */
export function outlineOf(code: string, owner?: string): Declaration[] {
  const lines = code.split("\n");
  const found: Declaration[] = [];
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const type = TYPE.exec(line)?.[1];
    const call = [...FUNCTIONS, ...(owner ? [METHOD] : [])].map((form) => form.exec(line)).find(Boolean);
    const value = owner || indentOf(line) === 0 ? VALUE.exec(line)?.[1] : undefined;
    if (!type && !call && !value) continue;

    const block = blockAt(lines, at);
    at += block.length - 1;
    if (type) found.push({ name: type, owner }, ...outlineOf(block.slice(1).join("\n"), type));
    else if (call) {
      const text = block.join("\n");
      const fields = [...text.matchAll(ASSIGNED_FIELD)].map(([, name = ""]) => ({ name, owner }));
      found.push(
        { name: call[1] ?? "", owner, parameters: parametersIn(text.slice(call[0].length)), body: text },
        ...fields,
      );
    } else if (value) found.push({ name: value, owner });
  }
  return found;
}

function parametersIn(text: string): string[] {
  const parameters = [""];
  let [depth, angles] = [0, 0];
  // Only a `<` that follows a name and comes before one opens type arguments.
  const tokens = new RegExp(`${STRING.source}|[-=]>|(?<angle>(?<=\\w)<(?=[\\w{[(]))|[^]`, "g");
  for (const { 0: token, groups } of text.slice(text.indexOf("(") + 1).matchAll(tokens)) {
    if (token === ")" && depth === 0) break;
    depth += Number(/^[([{]$/.test(token)) - Number(/^[)\]}]$/.test(token));
    angles = groups?.angle ? angles + 1 : Math.max(0, angles - Number(token === ">"));
    if (token === "," && depth === 0 && angles === 0) parameters.push("");
    else parameters[parameters.length - 1] += token;
  }
  return parameters
    .map((each) => each.replace(/\s+/g, " ").trim())
    .filter((each) => !/^(&?(mut )?self|cls|)$/.test(each));
}

export const parameterName = (parameter: string): string => [...wordsIn(parameter)][0] ?? "";

export interface ImportedName {
  name: string;
  /** A package, or a path in the repository. */
  module: string;
}

const IMPORT_FORMS = [
  /^\s*from (?<module>[\w.]+) import (?<names>\([^)]*\)|.*)/gm,
  /^\s*import (?!type )(?<names>[\w\s,$*]*(?:\{[^}]*\})?)\s*from ["'](?<module>[^"']+)/gm,
  /(?<names>\{[^{}]*\}) = (?:require|await import)\(["'](?<module>[^"']+)/g,
  /^\s*use (?<module>[\w:]+)::(?<names>\{[^}]*\}|\w+);/gm,
];

/** What a file imports, but for types, which are gone when it runs. */
export function importsOf(path: string, content?: Buffer | string): ImportedName[] {
  const code = codeOf(content);
  return IMPORT_FORMS.flatMap((form) => [...code.matchAll(form)]).flatMap(
    ({ groups: { names = "", module = "" } = {} }) => {
      const place = /^\.\.?(\/|$)/.test(module) ? posix.join(posix.dirname(path), module) : module;
      return [...wordsIn(names.replace(/\b(as|type) +\w+/g, ""))].map((name) => ({ name, module: place }));
    },
  );
}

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
