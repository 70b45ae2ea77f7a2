import { readFile, stat } from "node:fs/promises";
import { isTestFile } from "../../domain/targets.ts";
import type { PinnedFile, PinnedTask } from "../../domain/task.ts";
import type { Attempt } from "../attempt.ts";
import { withPlainLineEnds } from "../expectations.ts";

/** What a shell script starts, as far as its text tells. */
export interface Started {
  /** Its simple commands, each from the program on. Those that only look at files are left out. */
  commands: string[][];
  /** The words that stand where a script would: a program, or what an interpreter is given. */
  scripts: string[];
  /** Its programs, with their subcommands and modules, and the names of the settings files that they are given. */
  programs: string[];
  /** The files that it reads into itself. */
  included: string[];
  /** The folders that it enters, or adds to a search path. */
  folders: string[];
}

export const INSPECTORS =
  /^(test|\[\[?|grep|cat|cmp|diff|jq|ls|wc|head|tail|cut|tr|echo|printf|true|false|exit|set|for)$/;
const PREFIX =
  /^([!\d]\w*|if|elif|then|else|do|while|until|exec|env|time|timeout|nice|xargs|npx|cross-env|uv|poetry|bundle|run|\w+=.*|-.*)$/;
const INTERPRETER = /^(\$.*|(.*\/)?((ba|da|z)?sh|node|tsx|ts-node|deno|bun|python[\d.]*|coverage|ruby|perl|php))$/;
const INCLUDES = /^(\.|source|s?include)$/;
const LOADS = /^(-r|-m|-f|--require|--import|--loader|--file)$/;
/** With these, an interpreter checks a file's syntax and does not run it. */
const PARSES_ONLY = /^(-n|--check)$/;
const CONFIGURES = /^(-c|-p|--project|--rcfile|--config(-file|-path)?|--ignore-path)$/;
const ENTERS = /^(cd|pushd|-C|--prefix|--dir|--cwd|--directory)$/;
/** Such as awk's '{ print }'. Without its quotes, the file that follows it would seem to start a command. */
const ENDS_LIKE_A_COMMAND = /(?<=\s)(?:'[^']*[)};]\s*'|"[^"$`]*[)};]")(?=[ \t])/g;

/** This is no shell parser: quotes are dropped, and a variable at the start of a path is taken for the current folder. */
export function commandsIn(script: string): Started {
  const text = script
    .replace(/(^|\s)#.*/g, "$1")
    .replace(/\\\r?\n/g, " ")
    .replace(ENDS_LIKE_A_COMMAND, "$& true")
    .replace(/["']/g, "")
    .replace(/(?<!<)<(?![<(])/g, " ")
    .replace(/\$\(wildcard ([^()]*)\)/g, "$1")
    .replace(/(\$\([^()\n]*\)|\$\{[^}\n]*\}|\$\w+)\//g, "./")
    .replace(/\$[({](\w+)[)}]/g, "$$$1")
    .replace(/(\s--[\w-]+)=/g, "$1 ");
  const lines = text.split(/[;&|\n()`{}]|(?<=sh) -c /).map((line) =>
    line
      .trim()
      .replace(/^[@+-]+/, "")
      .split(/\s+/),
  );
  const commands = lines
    .map((words) =>
      words.slice(
        Math.max(
          0,
          words.findIndex((word) => !PREFIX.test(word)),
        ),
      ),
    )
    .filter(([program]) => program && !INSPECTORS.test(program));
  const searched = [...text.matchAll(/PATH=(\S+)/g)].flatMap(([, path = ""]) => path.split(":"));
  // A script that is put in a variable is run later.
  const kept = [...text.matchAll(/(?:= ?|\bfor \w+ in )(\S+\.(?:ba)?sh)\b/g)].map(([, path = ""]) => path);
  return {
    commands,
    scripts: [...commands.flatMap(scriptsOf), ...kept],
    programs: commands.flatMap(programsOf).map((word) => word.replace(/.*\//, "")),
    included: commands.flatMap(([program = "", ...rest]) => (INCLUDES.test(program) ? rest : [])),
    folders: [...lines.flatMap((words) => valuesOf(ENTERS, words)), ...searched],
  };
}

function scriptsOf([program = "", ...rest]: string[]): string[] {
  if (/(make|awk|sed)$/i.test(program)) return valuesOf(LOADS, rest);
  if (!INTERPRETER.test(program)) return program.includes("/") || /\.\w+$/.test(program) ? [program] : [];
  const at = rest.findIndex((word, index) => !/^(-|run$)/.test(word) && !LOADS.test(rest[index - 1] ?? ""));
  const options = at < 0 ? rest : rest.slice(0, at);
  if (options.some((word) => PARSES_ONLY.test(word))) return [];
  // What follows a module is the module's own argument.
  return [...valuesOf(LOADS, options), ...(at < 0 || options.includes("-m") ? [] : rest.slice(at, at + 1))];
}

function programsOf(words: string[]): string[] {
  const end = words.findIndex((word, index) => index > 0 && !/^(-m|[a-z][\w-]*)$/.test(word));
  return [...(end < 0 ? words : words.slice(0, end)), ...valuesOf(CONFIGURES, words)];
}

const valuesOf = (option: RegExp, words: string[]): string[] =>
  words.filter((_, index) => option.test(words[index - 1] ?? ""));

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
