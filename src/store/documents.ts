import { readFileSync, statSync } from "node:fs";
import { isNode, LineCounter, parseDocument, visit } from "yaml";
import type { z } from "zod";
import { messageOf, UserError } from "../domain/errors.ts";
import { type Locate, parseInput } from "../domain/parse.ts";

const MOST_BYTES = 256 * 2 ** 20;
const MOST_YAML_CHARACTERS = 16 * 2 ** 20;

/** Reads a file that a person wrote. It must be UTF-8; a byte-order mark is dropped. */
export const readText = async (file: string): Promise<string> => readTextSync(file);

/** For thousands of small files, where promises would take most of the time. */
export function readTextSync(file: string): string {
  const found = statSync(file, { throwIfNoEntry: false });
  if (!found?.isFile()) throw unreadable(`${file} ${found ? "is not a file" : "does not exist"}.`, "Check the path.");
  if (found.size > MOST_BYTES) throw unreadable(`${file} is larger than 256 MiB.`, "Split it into smaller files.");
  const bytes = readFileSync(file);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw unreadable(`${file} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}

export async function readYaml<Schema extends z.ZodType>(file: string, schema: Schema): Promise<z.output<Schema>> {
  const { value, locate } = parseYaml(await readText(file), file);
  return parseInput(schema, value, locate);
}

export async function readJson<Schema extends z.ZodType>(file: string, schema: Schema): Promise<z.output<Schema>> {
  return parseInput(schema, parseJson(await readText(file), file), file);
}

export function parseJson(text: string, where: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw unreadable(`${where}: ${messageOf(error)}`, "Correct the JSON.");
  }
}

// YAML reads the commit 4e21007 and the id 007 as numbers, which loses what was typed.
const TEXT_KEYS = new Set([
  ...["ref", "id", "model", "prompt", "name", "run", "expected", "answer", "commit"],
  ...["contains", "notContains", "matches", "notMatches"],
]);

export function parseYaml(written: string, file: string): { value: unknown; locate: Locate } {
  const text = written.replace(/\r\n?/g, "\n");
  if (text.length > MOST_YAML_CHARACTERS) throw unreadable(`${file} is over 16 MiB of YAML.`, "Use JSONL for it.");
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  // Text copied from a web page has these, and YAML takes them as part of the key.
  const unbroken = /^[ -]*(\w+:)?\u00a0/m.exec(text);
  const [error] = document.errors;
  if (error && unbroken)
    throw unreadable(`${at(unbroken.index)}: a no-break space (U+00A0) is no space to YAML.`, "Type a plain space.");
  if (error) throw unreadable(`${at(error.pos[0])}: ${error.message}`, "Correct the YAML.");

  visit(document, {
    Scalar(key, node, parents) {
      const pair = parents.at(typeof key === "number" ? -2 : -1);
      const name = key !== "key" && pair && "key" in pair ? String(pair.key) : "";
      if (TEXT_KEYS.has(name) && node.value !== null) node.value = node.source;
    },
  });
  const locate: Locate = (path) => {
    const node = document.getIn(path, true);
    if (isNode(node) && node.range) return at(node.range[0]);
    return path.length > 1 ? locate(path.slice(0, -1)) : file;
  };
  try {
    return { value: document.toJS({ maxAliasCount: 100_000 }), locate };
  } catch (cause) {
    throw unreadable(`${file}: ${messageOf(cause)}`, "Correct the YAML's anchors.");
  }
}

const unreadable = (message: string, hint: string): UserError => new UserError({ code: "unreadable", message, hint });
