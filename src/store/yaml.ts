import { type Document, isMap, isNode, isPair, isSeq, LineCounter, type Node, parseDocument, visit } from "yaml";
import type { z } from "zod";
import { messageOf } from "../domain/errors.ts";
import { type Locate, parseInput, suggestion } from "../domain/parse.ts";
import { readText, unreadable } from "./documents.ts";

const MOST_CHARACTERS = 16 * 2 ** 20;
const QUOTE = "Put the text in quotes.";

export async function readYaml<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
  keys?: readonly string[],
): Promise<z.output<Schema>> {
  const { value, locate } = parseYaml(await readText(file), file, keys);
  return parseInput(schema, value, locate);
}

/** Given the `keys` that the top level may have, it leaves out any other that is there to hold anchors. */
export function parseYaml(written: string, file: string, keys?: readonly string[]): { value: unknown; locate: Locate } {
  const text = written.replace(/\r\n?/g, "\n");
  if (text.length > MOST_CHARACTERS) throw unreadable(`${file} is over 16 MiB of YAML.`, "Use JSONL for it.");
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "error" });
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const mistake = syntaxMistake(document, text) ?? misreading(document);
  if (mistake) throw unreadable(`${at(mistake.offset)}: ${mistake.cause}`, mistake.hint);

  keepAsTyped(document);
  const locate: Locate = (path) => {
    const node = document.getIn(path, true);
    if (isNode(node) && node.range) return at(node.range[0]);
    return path.length > 1 ? locate(path.slice(0, -1)) : file;
  };
  try {
    const value = document.toJS({ maxAliasCount: 100_000 });
    for (const key of keys ? anchorHolders(document, keys) : []) delete value[key];
    return { value, locate };
  } catch (cause) {
    throw unreadable(`${file}: ${messageOf(cause)}`, "Correct the YAML's anchors.");
  }
}

interface Mistake {
  offset: number;
  cause: string;
  hint: string;
}

function syntaxMistake({ errors: [error] }: Document, text: string): Mistake | undefined {
  if (!error) return undefined;
  const [offset] = error.pos;
  // Text copied from a web page has these, and YAML takes them as part of the key.
  const unbroken = /^[ -]*(\w+:)?\u00a0/m.exec(text);
  if (unbroken)
    return {
      offset: unbroken.index,
      cause: "a no-break space (U+00A0) is no space to YAML.",
      hint: "Type a plain space.",
    };
  if (error.code === "MULTIPLE_DOCS")
    return { offset, cause: "a second document starts here.", hint: "Remove the ---. Several tasks go in one list." };
  const hints: Partial<Record<typeof error.code, string>> = {
    BAD_DQ_ESCAPE: "Put text that holds a backslash in single quotes.",
    BAD_SCALAR_START: QUOTE,
    BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put text that holds ": " in quotes.',
    MULTILINE_IMPLICIT_KEY: 'Each line needs a key, a colon and a space. Start a long text with "|".',
    TAB_AS_INDENT: "Indent with spaces.",
  };
  return { offset, cause: `${error.message.replace(/\.$/, "")}.`, hint: hints[error.code] ?? "Correct the YAML." };
}

/** Text that starts with `!` or `*` is a tag or an alias to YAML. `run: ! grep x` would quietly lose its `!`. */
function misreading(document: Document): Mistake | undefined {
  let found: Mistake | undefined;
  const anchors = new Map<string, Node>();
  const stop = (node: Node, cause: string, hint: string): symbol => {
    found = { offset: node.range?.[0] ?? 0, cause, hint };
    return visit.BREAK;
  };
  visit(document, {
    Value(_key, node) {
      if (node.anchor) anchors.set(node.anchor, node);
      return node.tag?.startsWith("!") ? stop(node, `YAML reads ${node.tag} as a tag, not as text.`, QUOTE) : undefined;
    },
    Alias(_key, node, parents) {
      const anchor = anchors.get(node.source);
      if (!anchor) return stop(node, `YAML reads *${node.source} as an alias, and no anchor has that name.`, QUOTE);
      if (parents.includes(anchor)) return stop(node, `*${node.source} is inside its own anchor.`, "Remove it.");
      return undefined;
    },
  });
  return found;
}

// YAML reads the commit 4e21007, the id 007 and the version 3.10 as numbers, which loses what was typed.
const TEXT_KEYS = new Set([
  ...["ref", "id", "model", "prompt", "name", "run", "expected", "answer", "commit", "tags", "command", "effort"],
  ...["contains", "notContains", "matches", "notMatches"],
]);

function keepAsTyped(document: Document): void {
  visit(document, {
    Scalar(key, node, parents) {
      if (key === "key" || node.value === null) return;
      const [own, outer] = parents
        .filter(isPair)
        .reverse()
        .map((pair) => String(pair.key));
      if (TEXT_KEYS.has(own ?? "") || outer === "env") node.value = node.source;
    },
  });
}

/** A key that looks like a known one stays, so that it is reported as misspelt. */
function anchorHolders({ contents }: Document, keys: readonly string[]): string[] {
  const spare = (isMap(contents) ? contents.items : []).filter(({ key }) => !keys.includes(String(key)));
  return spare
    .filter(
      ({ key, value }) => holdsAnchor(value) && (/^(x-|[._])/.test(String(key)) || !suggestion(String(key), keys)),
    )
    .map(({ key }) => String(key));
}

function holdsAnchor(node: unknown): boolean {
  if (isPair(node)) return holdsAnchor(node.value);
  return isNode(node) && (Boolean(node.anchor) || ((isMap(node) || isSeq(node)) && node.items.some(holdsAnchor)));
}
