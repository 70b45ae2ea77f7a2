import type { FixFile } from "../fix.ts";
import { blockAt, codeOf, docOf, linesAbove, NAME, STRING, textOf, wordsIn } from "./code.ts";

/** One test, as its file has it. With parameters it stands for several cases of a report. */
export interface TestBlock {
  path: string;
  title: string;
  /** Its docstring, or the comment that opens it. */
  doc: string;
  /** Its lines, without the title and the comments. */
  code: string;
  /** Those of them that the commit adds. */
  added: string;
  /** The new lines of the file's functions and fixtures that it uses. */
  helpers: string;
  /** A test is new if its title or its docstring is. */
  status: "new" | "changed" | "same";
}

const FUNCTION = /^\s*(?:(?:async )?def (test\w*)|func (Test\w*)|(?:pub )?(?:async )?fn (\w+))/;
const HELPER = new RegExp(`^(?:export |async )*(?:def|function|class|const|func|fn) (${NAME})`, "u");
const CALL = /^\s*(?!describe\b|suite\b|context\b|vi\.|jest\.)[a-z]\w*(?:\.[a-z]\w*)*[(`]/;
/** A title is the first argument of a call whose later argument is a function. It may follow a table of cases. */
const TITLE = new RegExp(
  String.raw`(?:^\s*[\w.]+|[)\x60])\(\s*(${STRING.source}),\s*(?:\{[^{}]*\},\s*)?(?:async\b|function\b|\(|\w+ =>)`,
);

/** The tests in the files that a commit adds or changes. One that moves between them is not new. */
export function testBlocksOf(files: FixFile[]): TestBlock[] {
  const old = files.flatMap(({ before }) => blocksIn(textOf(before)));
  const now = files.flatMap(({ path, content }) => blocksIn(textOf(content)).map((block) => ({ ...block, path })));
  const helpers = files.flatMap(helpersIn);
  return now.map(({ path, title, doc, code }) => {
    const namesakes = old.filter((each) => each.title === title);
    const had = new Set(["", ...namesakes.flatMap((each) => each.code.split("\n").map((line) => line.trim()))]);
    const added = code
      .split("\n")
      .filter((line) => !had.has(line.trim()))
      .join("\n");
    const isSame = namesakes.some((each) => each.code.replace(/\s/g, "") === code.replace(/\s/g, ""));
    const isNew = namesakes.length === 0 || (doc !== "" && namesakes.every((each) => each.doc !== doc));
    return {
      path,
      title,
      doc,
      code,
      added,
      helpers: isSame ? "" : usedBy(code, helpers),
      status: isSame ? "same" : isNew ? "new" : "changed",
    };
  });
}

/** The block that a report's case came from. A title may hold placeholders, and the longest that fits wins. */
export function blockOf(title: string, blocks: readonly TestBlock[]): TestBlock | undefined {
  const fits = (block: TestBlock): boolean => {
    if (/^\w+$/.test(block.title)) return title.split(/[[/]/)[0] === block.title || title.endsWith(` ${block.title}`);
    return block.title.split(/\$\{.*?\}|\$[\w.]+|%\w/).every((part) => title.includes(part));
  };
  return blocks.filter(fits).sort((a, b) => b.title.length - a.title.length)[0];
}

function helpersIn({ before, content }: FixFile) {
  const [had, lines] = [new Set(codeOf(before).split("\n")), codeOf(content).split("\n")];
  return lines.flatMap((line, at) => {
    const name = HELPER.exec(line)?.[1];
    if (!name || /^test/i.test(name)) return [];
    const added = blockAt(lines, at).filter((each) => !had.has(each));
    return [{ name, code: added.join("\n") }];
  });
}

function usedBy(code: string, helpers: { name: string; code: string }[]): string {
  const words = wordsIn(code);
  const used: string[] = [];
  // A set's iterator also visits what is added on the way.
  for (const word of words) {
    for (const helper of helpers.filter(({ name }) => name === word)) {
      used.push(helper.code);
      for (const inner of wordsIn(helper.code)) words.add(inner);
    }
  }
  return used.join("\n");
}

function blocksIn(text: string): Pick<TestBlock, "title" | "doc" | "code">[] {
  const lines = text.split("\n");
  const blocks = [];
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const named = FUNCTION.exec(line)?.slice(1).find(Boolean);
    if (!named && !CALL.test(line)) continue;
    const block = blockAt(lines, at);
    const body = block.join("\n");
    const isTest = named || /^\s*(it|test)\b/.test(line) || TITLE.exec(body)?.index === 0;
    const quoted = !named && isTest ? TITLE.exec(body)?.[1] : undefined;
    const title = named ?? quoted?.slice(1, -1).replace(/\\(.)/g, "$1");
    if (!title) continue;
    const above = linesAbove(lines, at).join("\n");
    blocks.push({ title, doc: docOf(above, body), code: codeOf(`${above}\n${body.replace(quoted ?? title, "")}`) });
    at += block.length - 1;
  }
  return blocks;
}
