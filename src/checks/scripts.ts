import { readFile, stat } from "node:fs/promises";
import { pathMatcher } from "../domain/targets.ts";
import { TEST_FILES } from "../domain/test-files.ts";
import type { Attempt } from "./attempt.ts";

const MOST_SCRIPT_BYTES = 2 ** 20;
const MOST_SCRIPTS = 20;
const KEYWORDS = /^\s*(?:(?:[!{}]|if|elif|then|else|fi|do|done|\w+=\S*)(?:\s+|$))*/;
const INSPECTS =
  /^(?:test|\[\[?|grep|cat|cmp|diff|jq|ls|wc|head|tail|cut|tr|echo|printf|true|false|exit|set|for|)(?:\s|$)/;
const CODE_OR_FOLDER = /\.([cm]?[jt]sx?|py|go|rs|rb|sh|java|kt)$|^[^.]*$/;
const SUBSTITUTION = /\$\(([^()]*)\)/g;
const isTestFile = pathMatcher(TEST_FILES);

/** The command, followed by the task's files that it names and those that they name. None of it is the agent's text. */
export async function withScripts(command: string, attempt: Attempt): Promise<string> {
  const texts = [command];
  const named = new Set(pathsIn(command));
  // A set's iterator also visits what is added on the way.
  for (const path of named) {
    if (texts.length > MOST_SCRIPTS) break;
    const text = (await hiddenText(path, attempt)) ?? (await attempt.read(path, "start"));
    if (text === undefined) continue;
    texts.push(text);
    for (const inner of pathsIn(text)) named.add(inner);
  }
  return texts.join("\n");
}

/** The paths and globs that a command looks at, if that is all that it, or the hidden shell script that it is, does. */
export async function inspectedBy(command: string, attempt: Attempt): Promise<string[] | undefined> {
  const script = /^(?:(?:ba)?sh +(?:\.\/)?|\.\/)([\w./-]+)$/.exec(command)?.[1];
  const text = (script && (await hiddenText(script, attempt))) ?? command;
  const paths = pathsIn(text);
  // Expected output that is kept with the tests judges the work, as a test does.
  const compares = paths.some((path) => isTestFile(path) && !CODE_OR_FOLDER.test(path));
  return !compares && onlyInspects(text) ? paths : undefined;
}

function onlyInspects(script: string): boolean {
  const bare = script.replace(/^\s*#.*/gm, "").replace(/'[^']*'|"[^"$`\\]*"|>&\d/g, "x");
  const inner = [...bare.matchAll(SUBSTITUTION)].map(([, command]) => command);
  const flat = [bare.replace(SUBSTITUTION, "x"), ...inner].join("\n");
  return !/[`(]/.test(flat) && flat.split(/[;|&\n]/).every((part) => INSPECTS.test(part.replace(KEYWORDS, "")));
}

const pathsIn = (text: string): string[] =>
  (text.match(/[\w.*/-]+/g) ?? [])
    .map((word) => word.replace(/^(\/workspace|\.)\//, ""))
    .filter((word) => /\w[./]|[./]\w|^(tests|spec)$/.test(word));

async function hiddenText(path: string, { task }: Attempt): Promise<string | undefined> {
  const file = task.hidden.find((each) => each.path === path);
  if (!file || "link" in file) return undefined;
  if ("text" in file) return file.text;
  return (await stat(file.from)).size > MOST_SCRIPT_BYTES ? undefined : readFile(file.from, "utf8");
}
