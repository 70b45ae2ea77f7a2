import { posix } from "node:path";
import { jsonOf } from "../../domain/json.ts";
import { isTestFile, pathMatcher } from "../../domain/targets.ts";
import type { Attempt } from "../attempt.ts";
import { tableAt } from "./manifests.ts";
import { commandsIn, hiddenText } from "./shell.ts";

/** A file that a command runs, as the task has it. */
export interface Script {
  path: string;
  /** Empty for a file that the agent added. */
  text: string;
  kind: "shell" | "make" | "package" | "program";
  via: "run" | "include" | "import";
  parent?: Script;
  /** It starts tests, itself or through another script. */
  runsTests: boolean;
}

/** All that a command runs, followed through the hidden files and the start state. None of it is the agent's text. */
export interface Reach {
  scripts: Script[];
  runsTests: boolean;
  /** The command and the parts of its scripts that it gets to. */
  text: string;
  words: Set<string>;
  /** As in `Started`. */
  programs: Set<string>;
  /** Where its programs look for modules and for other programs. */
  folders: Set<string>;
}

export const TEST_RUNNER =
  /\b(pytest|unittest|tox|nox|vitest|jest|mocha|ava|rspec|phpunit|ctest|bats)\b|--test\b|\b(go|cargo|bun|deno|dotnet|mix|swift|mvnw?|gradlew?)\b.*\b(next|c)?test\b/;
export const PROGRAM = /\.([cm]?[jt]sx?|py|rb|pl|php|go|rs|java|kt|cs|swift|exs?|c|cc|cpp)$/;

const MOST_SCRIPTS = 100;
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];
/** The files that a program reads its commands from, without being told. */
const READ_BY: [RegExp, string[]][] = [
  [/^(g?make|\$MAKE)$/, MAKEFILES],
  [/^just$/, ["justfile", "Justfile"]],
  [/^rake$/, ["Rakefile"]],
  [/^task$/, ["Taskfile.yml", "Taskfile.yaml"]],
  [/^(npm|pnpm|yarn|bun|turbo|lerna|nx)$/, ["package.json"]],
];
const EVERY_PACKAGE = /^(-r|--recursive|--filter|-w|-ws|-*workspaces?|turbo|lerna|nx)$/;
const MODULE_ENDINGS = ["", ".js", ".cjs", ".mjs", ".ts", ".json", ".rb", "/index.js", "/index.ts"];
const IMPORTS = /\b(?:require|require_relative|import|from)[ (]+["']([^"'\n]+)["']|^ *(?:from|import) ([\w.]+)/gm;
const SPAWNS =
  /\b(?:spawn|exec|fork|system|[pP]open|run|call|check_call|check_output)(?:File)?(?:Sync)?\(([^)]{0,500})/g;
const ARGUMENT = /["'`]([^"'`\n]*)["'`]|\b(?:execPath|executable)\b/g;
const CALLS_TESTS =
  /["'`](?:[\w./ -]{0,80}[ /])?(pytest|unittest|vitest|jest|mocha|--test)\b|^ *(import|from) (pytest|unittest)\b|["']node:test["']/m;

/** Follows a command from these folders. It stops at tests, since what they run is the work under test. */
export async function follow(command: string, attempt: Attempt, from = ["."]): Promise<Reach> {
  const [words, programs, folders] = [new Set<string>(), new Set<string>(), new Set(from)];
  const hidden = new Set(attempt.task.hidden.map(({ path }) => path));
  const added = new Set(attempt.changes.flatMap(({ path, status }) => (status === "added" ? [path] : [])));
  // The result does not list hidden files, or those that the agent deleted.
  const unlisted = [...hidden, ...attempt.changes.map(({ path }) => path)];
  let scripts = new Map<string, Script>();
  let texts: string[] = [];

  async function visit(path: string, via: Script["via"], parent?: Script): Promise<boolean> {
    const known = scripts.get(path);
    if (known || scripts.size === MOST_SCRIPTS) return known?.runsTests ?? false;
    const text = (await hiddenText(path, attempt.task)) ?? (await attempt.read(path, "start"));
    if (text === undefined && !added.has(path)) return false;
    const kind = kindOf(path, text ?? "", via === "include" ? parent : undefined);
    const script: Script = { path, text: text ?? "", kind, via, parent, runsTests: false };
    scripts.set(path, script);
    const isTest = isTestFile(path) || hidden.has(path);
    if (kind !== "program") script.runsTests = await visitShell(partsInUse(script, words), script);
    else if (!isTestFile(path)) script.runsTests = await visitProgram(script, isTest);
    // A shell script among the tests is a test to the script that runs it. To a check, it is the check itself.
    if (isTest && (kind === "program" || (parent && via === "run" && kind === "shell"))) script.runsTests = true;
    return script.runsTests;
  }

  async function visitAll(names: string[], via: Script["via"], parent?: Script): Promise<boolean> {
    const bases = [...folders, posix.dirname(parent?.path ?? ".")];
    const paths = [...new Set(names.flatMap((name) => bases.map((base) => within(base, name))))];
    const globs = paths.filter((path) => /\*.*\.(sh|bash|mk)$/.test(path));
    const matched = globs.length > 0 ? [...(await attempt.list(globs)), ...unlisted.filter(pathMatcher(globs))] : [];
    let runsTests = false;
    for (const path of [...paths, ...matched]) runsTests = (await visit(path, via, parent)) || runsTests;
    return runsTests;
  }

  async function visitShell(text: string, script?: Script): Promise<boolean> {
    const started = commandsIn(text);
    note(text);
    for (const program of started.programs) programs.add(program);
    if (script?.kind === "package") folders.add(posix.dirname(script.path));
    for (const folder of started.folders) folders.add(within(".", folder));
    if (started.commands.flat().some((word) => EVERY_PACKAGE.test(word))) {
      for (const { path } of attempt.changes.slice(0, MOST_SCRIPTS))
        for (const up of foldersAbove(path)) folders.add(up);
    }
    const implied = started.commands.flatMap(
      ([program = ""]) => READ_BY.find(([name]) => name.test(program))?.[1] ?? [],
    );
    const found = [
      started.commands.some((each) => TEST_RUNNER.test(each.join(" "))),
      (text.match(/=.*/g) ?? []).some((value) => script && TEST_RUNNER.test(value)),
      await visitAll([...started.scripts.flatMap(filesFor), ...implied], "run", script),
      await visitAll(started.included, "include", script),
    ];
    return found.includes(true);
  }

  async function visitProgram(script: Script, isTest: boolean): Promise<boolean> {
    const { text } = script;
    note(text);
    folders.add(posix.dirname(script.path));
    const imported = [...text.matchAll(IMPORTS)].flatMap(([, path, name]) => filesFor(path ?? name ?? ""));
    const spawned = [...text.matchAll(SPAWNS)].map(([, given = ""]) =>
      [...given.matchAll(ARGUMENT)].map(([, string = "node"]) => string).join(" "),
    );
    const found = [
      CALLS_TESTS.test(text),
      !isTest && (await visitAll(imported, "import", script)),
      await visitShell(spawned.join("\n"), script),
    ];
    return found.includes(true);
  }

  function note(text: string): void {
    texts.push(text);
    for (const word of wordsOf(text)) words.add(word);
  }

  // Which targets of a makefile are in use depends on words that may turn up after it was read.
  for (;;) {
    const known = words.size;
    [scripts, texts] = [new Map(), []];
    const runsTests = await visitShell(command);
    if (scripts.size === 0 || words.size === known) {
      return { scripts: [...scripts.values()], runsTests, text: texts.join("\n"), words, programs, folders };
    }
  }
}

function kindOf(path: string, text: string, includer?: Script): Script["kind"] {
  if (posix.basename(path) === "package.json") return "package";
  if (includer?.kind === "make" || /(makefile|justfile|\.mk)$/i.test(path)) return "make";
  return PROGRAM.test(path) || /\.json$|Rakefile$/.test(path) || /^#!(?!.*sh\b)/.test(text) ? "program" : "shell";
}

/** Of a makefile or a package's scripts, the parts that these words name. */
function partsInUse({ kind, text }: Script, words: Set<string>): string {
  if (kind === "shell") return text;
  if (kind === "package") {
    const isUsed = (name: string) => words.has(name) || words.has(name.replace(/^(pre|post)/, ""));
    return Object.entries(tableAt(jsonOf(text), "scripts"))
      .flatMap(([name, script]) => (isUsed(name) ? [script] : []))
      .join("\n");
  }
  const parts = text.split(/^(?=[^\s#])/m).flatMap((block) => {
    const [, names = "", mark] = /^([^=:\n]+?) *([:?+]*=|:+)/.exec(block) ?? [];
    const isRule = mark?.endsWith(":");
    // A rule's prerequisites and a variable's value are only words: `echo` keeps them from being taken for commands.
    const code = mark ? `echo ${block.slice(isRule ? names.length : 0)}` : block;
    return /^\.[A-Z]/.test(names) ? [] : [{ names: mark ? names.split(/\s+/) : undefined, isRule, code }];
  });
  const isNamed = (name: string) => words.has(name) || /[%$]/.test(name);
  const hasGoal = parts.some(({ names, isRule }) => isRule && names?.some((name) => words.has(name)));
  const first = hasGoal ? undefined : parts.find(({ isRule }) => isRule);
  return parts
    .filter((part) => part === first || (part.names?.some(isNamed) ?? true))
    .map(({ code }) => code)
    .join("\n");
}

/** The files that a script's or a module's name may stand for. */
function filesFor(name: string): string[] {
  const module = /^\.?\w[\w.]*$/.test(name) ? [name.replace(/^\./, "").replaceAll(".", "/")] : [];
  const python = module.flatMap((path) => [`${path}.py`, `${path}/__init__.py`, `${path}/__main__.py`]);
  return [...MODULE_ENDINGS.map((ending) => name + ending), ...python];
}

const within = (folder: string, name: string): string =>
  /^\/workspace(\/|$)/.test(name) ? posix.join(".", name.slice("/workspace".length)) : posix.join(folder, name);

function foldersAbove(path: string): string[] {
  const folder = posix.dirname(path);
  return folder === "." ? [] : [folder, ...foldersAbove(folder)];
}

/** Its words, and also the parts of each that is a path or an option. */
export const wordsOf = (text: string): string[] => [
  ...(text.match(/[\w.:/-]*\w/g) ?? []),
  ...(text.match(/\w[\w.-]*\w/g) ?? []),
];

const PYTHON_MODULE = /^(?:(?<folder>.*)\/)?(?<name>\w+)(?:\.pyc?|(?:\.[\w-]+)?\.so)$/;

/** The name by which Python would import a file, if it lies where these commands look for modules. */
export function moduleName(path: string, reaches: Reach[]): string | undefined {
  const { folder = ".", name } = PYTHON_MODULE.exec(path.replace(/\/__init__(?=\.pyc?$)/, ""))?.groups ?? {};
  return folder === "src" || reaches.some(({ folders }) => folders.has(folder)) ? name : undefined;
}
