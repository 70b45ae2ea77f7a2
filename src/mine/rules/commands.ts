import { posix } from "node:path";
import { z } from "zod";
import type { CheckSpec } from "../../domain/check.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { shellWord } from "../../domain/words.ts";
import { manifestIn, packagesOf, pyprojectIn } from "../environments/packages.ts";
import type { Tree } from "../history.ts";

export type ProposedRule = CheckSpec & { name: string };

/** Where a repository says which tools it runs. */
const isAutomation = pathMatcher([
  "{.pre-commit-config.yaml,lefthook.yml,tox.ini,noxfile.py,Makefile,justfile,.gitlab-ci.yml,AGENTS.md,CLAUDE.md}",
  ".github/workflows/*",
]);
const scopeSchema = z.object({ include: z.array(z.string()).optional(), files: z.array(z.string()).optional() });

/** The repository's lint, format and type commands. In a second language, a rule's name also holds that language. */
export async function commandRules(tree: Tree): Promise<ProposedRule[]> {
  const automation = (await Promise.all(tree.paths.filter((path) => isAutomation(path)).map(tree.read))).join("\n");
  const found = {
    python: await pythonRules(tree, automation),
    node: await nodeRules(tree),
    go: tree.paths.includes("go.mod") ? GO_RULES : [],
    rust: tree.paths.includes("Cargo.toml") ? rustRules(automation) : [],
  };
  const rules = new Map<string, ProposedRule>();
  for (const [language, proposed] of Object.entries(found)) {
    for (const rule of proposed.filter(({ name }, at) => proposed.findIndex((each) => each.name === name) === at)) {
      const name = rules.has(rule.name) ? `${rule.name}-${language}` : rule.name;
      rules.set(name, { ...rule, name });
    }
  }
  if (!rules.has("lint") && /^lint\s*:/m.test(await tree.read("Makefile")))
    rules.set("lint", { name: "lint", run: "make lint" });
  return [...rules.values()];
}

async function pythonRules(tree: Tree, automation: string): Promise<ProposedRule[]> {
  const { tool } = await pyprojectIn(tree, ".");
  const isSetUp = (name: string, ...files: string[]): boolean =>
    name in tool || files.some((file) => tree.paths.includes(file));
  const rule = (name: string, command: string, settings?: unknown): ProposedRule => {
    const { include, files } = scopeSchema.safeParse(settings).data ?? {};
    const when = (include ?? files ?? ["."]).map((place) =>
      /\.pyi?$/.test(place) ? place : `${place}/**/*.{py,pyi}`.replace(/^\.\//, ""),
    );
    return { name, when, run: `${command} {files}` };
  };
  const hasRuff = isSetUp("ruff", "ruff.toml", ".ruff.toml");
  return [
    (hasRuff || /\bruff[ -]check\b/.test(automation)) && rule("lint", "ruff check --no-fix --force-exclude"),
    (isSetUp("flake8", ".flake8") || /\bflake8\b/.test(automation)) && rule("lint", "flake8"),
    /\bruff[ -]format\b/.test(automation) && rule("format", "ruff format --check --force-exclude"),
    (isSetUp("black") || /\bblack\b/.test(automation)) && rule("format", "black --check"),
    isSetUp("mypy", "mypy.ini", ".mypy.ini") && rule("types", "mypy", tool.mypy),
    isSetUp("pyright", "pyrightconfig.json") && rule("types", "pyright", tool.pyright),
  ].filter((each) => each !== false);
}

const GO_RULES: ProposedRule[] = [
  { name: "format", when: "**/*.go", run: "! gofmt -l {files} 2>&1 | grep ." },
  { name: "lint", when: "**/*.go", per: "go.mod", run: "go vet ./..." },
];

const rustRules = (automation: string): ProposedRule[] => [
  { name: "format", when: "**/*.rs", run: "cargo fmt --check" },
  ...(/\bclippy\b/.test(automation)
    ? [{ name: "lint", when: "**/*.rs", run: "cargo clippy --offline -- -D warnings" }]
    : []),
];

const CODE = "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue}";
const SCRIPT = /^(test:)?(lint|eslint|format|fmt|prettier|biome|type-?check|types|check|tsc)\b/;
const CHANGES_FILES = /\b(fix|write|watch)\b/;
const TYPE_CHECKER = /^(tsc|tsgo|vue-tsc|svelte-check)\b/;

/** Tools that take a list of files, by how a script starts them. */
const TOOLS = [
  { name: "lint", starts: /^eslint\b/, files: CODE, flags: "" },
  { name: "lint", starts: /^(oxlint|xo|standard)\b/, files: CODE, flags: "" },
  { name: "lint", starts: /^biome (check|ci|lint)\b/, files: "*", flags: "--no-errors-on-unmatched" },
  { name: "format", starts: /^biome format\b/, files: "*", flags: "--no-errors-on-unmatched" },
  { name: "format", starts: /^prettier\b/, files: "*", flags: "--check --ignore-unknown" },
  { name: "format", starts: /^oxfmt\b/, files: "*", flags: "--check --no-error-on-unmatched-pattern" },
];

/** One command of a package's script. */
interface ScriptCommand {
  folder: string;
  script: string;
  command: string;
}

/** The lint, format and type commands of package.json: the root's or, failing that, what most packages have. */
async function nodeRules(tree: Tree): Promise<ProposedRule[]> {
  const steps = (await Promise.all(packagesOf(tree).map((folder) => commandsIn(tree, folder)))).flat();
  const perFile = TOOLS.flatMap((tool) => {
    const chosen = commonest(steps.filter(({ command }) => tool.starts.test(command)));
    return chosen.length > 0 ? [onChangedFiles(tool, chosen, tree)] : [];
  });
  const [types] = commonest(steps.filter(({ command }) => TYPE_CHECKER.test(command)));
  const [lint] = commonest(steps.filter(({ script }) => script === "lint"));
  const whole = (name: string, step: ScriptCommand | undefined): ProposedRule[] => {
    if (!step) return [];
    // Checking a whole package is slow, so only a change to its source calls for it.
    const scope =
      step.folder === "."
        ? { when: `**/${CODE}` }
        : { when: [`**/${CODE}`, "!**/{test,tests,examples}"], per: "package.json" };
    const isAlone =
      name === "lint" ||
      steps.filter(({ folder, script }) => folder === step.folder && script === step.script).length === 1;
    return [{ name, ...scope, run: isAlone ? `npm run --if-present ${shellWord(step.script)}` : step.command }];
  };
  const hasLinter =
    perFile.some(({ name }) => name === "lint") || TOOLS.some(({ starts }) => starts.test(lint?.command ?? ""));
  return [...perFile, ...whole("types", types), ...(hasLinter ? [] : whole("lint", lint))];
}

async function commandsIn(tree: Tree, folder: string): Promise<ScriptCommand[]> {
  const { scripts } = await manifestIn(tree, folder);
  return Object.entries(scripts)
    .filter(([script]) => SCRIPT.test(script) && !CHANGES_FILES.test(script))
    .flatMap(([script, text]) => text.split("&&").map((command) => ({ folder, script, command: command.trim() })))
    .filter(({ command }) => !/[|;$<>`]|--watch/.test(command));
}

/** The root's first step, or else all the steps that have the most common command. */
function commonest(steps: ScriptCommand[]): ScriptCommand[] {
  const root = steps.find(({ folder }) => folder === ".");
  const groups = steps.map(({ command }) => steps.filter((step) => step.command === command));
  return root ? [root] : (groups.sort((a, b) => b.length - a.length)[0] ?? []);
}

/** The script's own options, on the changed files among those that it names. That takes seconds and not minutes. */
function onChangedFiles(tool: (typeof TOOLS)[number], steps: ScriptCommand[], tree: Tree): ProposedRule {
  const [{ folder, command }] = steps as [ScriptCommand];
  const [program = "", ...words] = command.match(/"[^"]*"|'[^']*'|\S+/g) ?? [];
  const bare = (word: string): string => posix.normalize(word.replace(/^["']|["']$/g, "")).replace(/\/$/, "");
  const isPlace = (word: string, at: number): boolean =>
    !/^--(ignore|cache)-(pattern|location)$/.test(words[at - 1] ?? "") &&
    !word.startsWith("-") &&
    (bare(word) === "." ||
      word.includes("*") ||
      tree.paths.some((path) => path.startsWith(`${posix.join(folder, bare(word))}/`)));
  const places = words.filter(isPlace).map(bare);
  const options = words.filter(
    (word, at) =>
      !isPlace(word, at) && !/^(--(write|fix|apply|apply-unsafe|unsafe|check|cache|list-different)|-[wl])$/.test(word),
  );
  // Flat config warns of a named file that it ignores.
  const isFlat = program === "eslint" && tree.paths.some((path) => path.includes("eslint.config."));
  const homes = new Set(steps.map((step) => (step.folder === "." ? "." : `${posix.dirname(step.folder)}/*`)));
  const globs = (places.length > 0 ? places : ["."]).map((place) =>
    place.includes("*") ? place : `${place}/**/${tool.files}`,
  );
  const run = [program, ...options, tool.flags, isFlat && "--no-warn-ignored", "{files}"].filter(Boolean).join(" ");
  return {
    name: tool.name,
    when: [...homes].flatMap((home) => globs.map((glob) => posix.join(home, glob))),
    ...(folder === "." ? { run } : { per: "package.json", run: `PATH=node_modules/.bin:$PATH ${run}` }),
  };
}
