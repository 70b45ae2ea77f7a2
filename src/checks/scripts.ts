import { readFile, stat } from "node:fs/promises";
import { isTestFile } from "../domain/targets.ts";
import type { PinnedFile, PinnedTask } from "../domain/task.ts";
import type { Attempt } from "./attempt.ts";
import { INSPECTORS } from "./commands-in.ts";
import { withPlainLineEnds } from "./expectations.ts";

const MOST_SCRIPT_BYTES = 2 ** 20;
const KEYWORDS = /^\s*(?:(?:[!{}]|if|elif|then|else|fi|do|done|\w+=\S*)(?:\s+|$))*/;
const CODE_OR_FOLDER = /\.([cm]?[jt]sx?|py|go|rs|rb|sh|java|kt)$|^[^.]*$/;
const STARTS = /(?:^|[;&|])\s*((?:ba)?sh +)?(?:\.\/)?([\w./-]+)/gm;
const SUBSTITUTION = /\$\(([^()]*)\)/g;

/** The paths and globs that a command looks at, if that is all that it, or the hidden shell script that it is, does. */
export async function inspectedBy(command: string, attempt: Attempt): Promise<string[] | undefined> {
  const script = /^(?:(?:ba)?sh +(?:\.\/)?|\.\/)([\w./-]+)$/.exec(command)?.[1];
  const text = (script && (await hiddenText(script, attempt.task))) ?? command;
  const paths = pathsIn(text);
  // Expected output that is kept with the tests judges the work, as a test does.
  const compares = paths.some((path) => isTestFile(path) && !CODE_OR_FOLDER.test(path));
  return !compares && onlyInspects(text) ? paths : undefined;
}

/** The hidden files. A script that a check starts is made to run, even if it lacks its mode or was saved on Windows. */
export function runnableHidden(task: PinnedTask): Promise<PinnedFile[]> {
  const commands = task.checks.flatMap((check) => ("run" in check ? [check.run] : [])).join("\n");
  const started = new Map([...commands.matchAll(STARTS)].map(([, shell, path]) => [path, !shell]));
  return Promise.all(
    task.hidden.map(async (file) => {
      if (!started.has(file.path)) return file;
      const executable = file.executable || started.get(file.path) === true;
      const text = await hiddenText(file.path, task);
      // A program that is no text must keep its bytes.
      const isText = text !== undefined && !/[\0\uFFFD]/.test(text);
      return { ...file, executable, ...(isText && { text: withPlainLineEnds(text) }) };
    }),
  );
}

function onlyInspects(script: string): boolean {
  const bare = script.replace(/^\s*#.*/gm, "").replace(/'[^']*'|"[^"$`\\]*"|>&\d/g, "x");
  const inner = [...bare.matchAll(SUBSTITUTION)].map(([, command]) => command);
  const flat = [bare.replace(SUBSTITUTION, "x"), ...inner].join("\n");
  return !/[`(]/.test(flat) && flat.split(/[;|&\n]/).every(inspects);
}

function inspects(command: string): boolean {
  const [program = ""] = command.replace(KEYWORDS, "").split(/\s/, 1);
  return program === "" || INSPECTORS.test(program);
}

const pathsIn = (text: string): string[] =>
  (text.match(/[\w.*/-]+/g) ?? [])
    .map((word) => word.replace(/^(\/workspace|\.)\//, ""))
    .filter((word) => /\w[./]|[./]\w|^(tests|spec)$/.test(word));

export async function hiddenText(path: string, task: PinnedTask): Promise<string | undefined> {
  const file = task.hidden.find((each) => each.path === path);
  if (!file || "link" in file) return undefined;
  if ("text" in file) return file.text;
  return (await stat(file.from)).size > MOST_SCRIPT_BYTES ? undefined : readFile(file.from, "utf8");
}
