import { existsSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { escapePath, glob } from "tinyglobby";
import { ADAPTERS, adapterOf, INSTRUCTION_FILES } from "../../agents/adapters.ts";
import { placeOf } from "../../agents/layout.ts";
import { git } from "../../corpus/git.ts";
import { ifMissing, UserError } from "../../domain/errors.ts";
import { isUnder } from "../../domain/incumbent.ts";
import type { Host } from "../../domain/project.ts";
import { importsOf, mayImport } from "../../domain/skills.ts";
import { isSkill, pathMatcher, skillOf } from "../../domain/targets.ts";
import { readExactly } from "../../store/documents.ts";
import { evalsAround } from "../../store/evals.ts";
import { realPathIn } from "../../store/incumbent.ts";

const SKILL_FOLDERS = [...new Set(Object.values(ADAPTERS).flatMap(({ skillFolders }) => skillFolders))];
const RULES = ".claude/rules";
const SUBAGENTS = [".claude/agents", ".opencode/agent", ".opencode/agents"];
const COMMANDS = [".claude/commands"];
const COLLECTIONS = [RULES, ...SUBAGENTS, ...COMMANDS];
const AT_THE_TOP = [
  ...SKILL_FOLDERS.map((folder) => `${folder}/*/SKILL.md`),
  ...INSTRUCTION_FILES,
  ...COLLECTIONS.map((folder) => `${folder}/**/*.md`),
];
const ANYWHERE = ["SKILL.md", ...INSTRUCTION_FILES, "{agents,commands}/*.md"].map((name) => `**/${name}`);
const MANIFESTS = [".claude-plugin/plugin.json", "plugin.json"];
const NEVER = ["**/{.git,.evolve,node_modules}/**"];
const OTHER_PEOPLES = ["**/{vendor,third_party,venv,.venv,dist,fixtures,__fixtures__,testdata,worktrees}/**"];

// A target is laid into every task as it is today, so one that describes the code would give later work away.
const isInstruction = (path: string): boolean =>
  /\.(md|mdc|mdx|markdown|txt|rst)$/i.test(path) &&
  !/^(readme|changelog|changes|history|news|requirements|cmakelists)\b/i.test(posix.basename(path));

/** The skills and instruction files of a repository, and globs for them that are sure to load. */
export async function findTargets(repo: string, host: Host) {
  const find = (patterns: string[]) =>
    glob(patterns, { cwd: repo, dot: true, ignore: NEVER, expandDirectories: false });
  const isInPlugin = (path: string) => MANIFESTS.some((name) => existsSync(join(repo, path, "../..", name)));
  const isKnown = (path: string) =>
    isSkill(path) || INSTRUCTION_FILES.has(posix.basename(path)) || (placeOf(path) !== path && isInPlugin(path));
  // The agent reads those at the top even if git ignores them, or they lie behind a link.
  const named = [...(await find(AT_THE_TOP)), ...(await findAnywhere(repo, host)).filter(isKnown)];
  const evals = evalsAround(repo, await find([...new Set(named.map(globFor))]));
  const evalsOf = (path: string) => evals.find((folder) => isUnder(folder, path));
  const own = named.filter((path) => !evalsOf(path));
  const imported = [...new Set(own.filter(mayImport).flatMap((path) => importsOf(path, readerIn(repo))))];
  const entries = new Set([...own, ...imported.filter(isInstruction)]);

  const usable = new Set<string>();
  const graders = new Set<string>();
  // Files that would keep a run from starting, or that are more than instructions.
  const leftOut = imported
    .filter((path) => !entries.has(path))
    .map((path) => ({ path, why: `${path} is imported, but changes with the code. Each task keeps its own.` }));
  for (const path of await find([...new Set([...entries].map(globFor))])) {
    const folder = evalsOf(path);
    if (folder) {
      graders.add(`!${escapePath(folder)}${folder === path ? "" : "/**"}`);
      continue;
    }
    try {
      const real = await realPathIn(repo, path);
      await readExactly(join(repo, real));
      // What a link leads to would otherwise stay in every start state.
      usable.add(path).add(real);
      if (entries.has(path)) entries.add(real);
    } catch (error) {
      if (error instanceof UserError) leftOut.push({ path, why: error.message.replace(`${repo}/`, "") });
      else ifMissing(error as NodeJS.ErrnoException);
    }
  }

  const found = [...entries].filter((path) => usable.has(path)).sort();
  const wanted = [...new Set(found.map(globFor))];
  const isWanted = pathMatcher(wanted);
  const unwanted = leftOut.filter(({ path }) => isWanted(path)).map(({ path }) => `!${escapePath(path)}`);
  const within = (folders: string[]) =>
    found.filter((path) => folders.some((folder) => isUnder(folder, placeOf(path))));
  const [subagents, commands] = [within(SUBAGENTS), within(COMMANDS)];
  return {
    skills: found.filter(isSkill),
    instructions: found.filter(
      (path) => !isSkill(path) && !skillOf(path) && ![...subagents, ...commands].includes(path),
    ),
    subagents,
    commands,
    /** What `targets` should hold. Empty when there is no such file. */
    globs: [...wanted, ...[...unwanted, ...graders].sort()],
    leftOut,
  };
}
export type FoundTargets = Awaited<ReturnType<typeof findTargets>>;

const readerIn = (repo: string) => (path: string) => {
  const file = join(repo, path);
  return existsSync(file) && statSync(file).isFile() ? readFileSync(file, "utf8") : undefined;
};

/** Where an agent would find a first instruction file or skill. */
export function firstTargets(kind: string): string[] {
  const { instructionFiles, skillFolders } = adapterOf(kind);
  return [...instructionFiles.slice(0, 1), ...skillFolders.slice(0, 1).map((folder) => `${folder}/**/*.md`)];
}

async function findAnywhere(repo: string, host: Host): Promise<string[]> {
  const ignore = [...NEVER, ...OTHER_PEOPLES];
  const isWanted = pathMatcher([...ANYWHERE, ...ignore.map((pattern) => `!${pattern}`)]);
  return git(host, repo, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).then(
    (listed) =>
      String(listed)
        .split("\0")
        .filter((path) => isWanted(path)),
    () => glob(ANYWHERE, { cwd: repo, dot: true, ignore, deep: 6, followSymbolicLinks: false }),
  );
}

/** A folder of skills is taken whole, so that a proposer can add one. */
function globFor(path: string): string {
  const collection =
    COLLECTIONS.find((folder) => isUnder(folder, path)) ?? /^((?:.*?\/)??skills)\/.+\//.exec(path)?.[1];
  const folder = collection ?? (isSkill(path) ? posix.dirname(path) : ".");
  return folder === "." ? escapePath(path) : `${escapePath(folder)}/**/*.md`;
}

/** Where agents that have no adapter keep a project's instructions. */
const PLACES = {
  Cursor: [".cursorrules", ".cursor/{rules,commands,skills}/**/*.{md,mdc}"],
  Copilot: [".github/copilot-instructions.md", ".github/{instructions,prompts,agents,chatmodes}/**/*.md"],
  Windsurf: [".windsurfrules", ".windsurf/{rules,workflows}/**/*.md"],
  Cline: [".clinerules", ".clinerules/**"],
  "Roo Code": [".roorules*", ".roo/rules*/**"],
  "Kilo Code": [".kilocode/rules*/**"],
  Continue: [".continuerules", ".continue/rules/**"],
  Junie: [".junie/guidelines.md"],
  Kiro: [".kiro/steering/**/*.md"],
  "Amazon Q": [".amazonq/rules/**/*.md"],
  Augment: [".augment-guidelines", ".augment/rules/**"],
  Trae: [".trae/rules/**"],
  Goose: [".goosehints"],
  Warp: ["WARP.md"],
  Zed: [".rules"],
};

/** The instruction files that no trial can test, by agent. */
export async function findOtherAgents(repo: string, isTarget: (path: string) => boolean) {
  const agents = await Promise.all(
    Object.entries(PLACES).map(async ([name, patterns]) => {
      const files = await glob(patterns, { cwd: repo, dot: true, expandDirectories: false });
      return { name, files: files.filter((path) => !isTarget(path)).sort() };
    }),
  );
  return agents.filter(({ files }) => files.length > 0);
}
