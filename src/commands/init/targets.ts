import { join, posix } from "node:path";
import { escapePath, glob } from "tinyglobby";
import { ADAPTERS, INSTRUCTION_FILES } from "../../agents/adapters.ts";
import { git } from "../../corpus/git.ts";
import type { AgentKind } from "../../domain/agent.ts";
import { ifMissing, UserError } from "../../domain/errors.ts";
import type { Host } from "../../domain/host.ts";
import { isSkill, pathMatcher, skillOf } from "../../domain/targets.ts";
import { readExactly } from "../../store/exact.ts";
import { realPathIn } from "../../store/incumbent.ts";

export interface FoundTargets {
  /** Each skill's SKILL.md. */
  skills: string[];
  instructions: string[];
  /** What `targets` should hold. Empty when there is no such file. */
  globs: string[];
  /** Files that would keep a run from starting. */
  leftOut: { path: string; why: string }[];
}

const SKILL_FOLDERS = [...new Set(Object.values(ADAPTERS).flatMap(({ skillFolders }) => skillFolders))];
const RULES = ".claude/rules";
const AT_THE_TOP = [...SKILL_FOLDERS.map((folder) => `${folder}/*/SKILL.md`), ...INSTRUCTION_FILES, `${RULES}/**/*.md`];
const ANYWHERE = ["SKILL.md", ...INSTRUCTION_FILES].map((name) => `**/${name}`);
const NEVER = ["**/{.git,.evolve,node_modules}/**"];
const OTHER_PEOPLES = ["**/{vendor,third_party,venv,.venv,dist,fixtures,__fixtures__,testdata,worktrees}/**"];

/** The skills and instruction files of a repository, and globs for them that are sure to load. */
export async function findTargets(repo: string, host: Host): Promise<FoundTargets> {
  const find = (patterns: string[]) =>
    glob(patterns, { cwd: repo, dot: true, ignore: NEVER, expandDirectories: false });
  // The agent reads those at the top even if git ignores them, or they lie behind a link.
  const entries = new Set([...(await find(AT_THE_TOP)), ...(await findAnywhere(repo, host))]);
  const usable = new Set<string>();
  const leftOut: FoundTargets["leftOut"] = [];
  for (const path of await find([...new Set([...entries].map(globFor))])) {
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
  return {
    skills: found.filter(isSkill),
    instructions: found.filter((path) => !isSkill(path) && !skillOf(path)),
    globs: [...wanted, ...unwanted.sort()],
    leftOut,
  };
}

/** Where an agent would find a first instruction file or skill. */
export function firstTargets(kind: AgentKind): string[] {
  const { instructionFiles, skillFolders } = ADAPTERS[kind];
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
  const collection = path.startsWith(`${RULES}/`) ? RULES : /^((?:.*?\/)??skills)\/.+\//.exec(path)?.[1];
  const folder = collection ?? (isSkill(path) ? posix.dirname(path) : ".");
  return folder === "." ? escapePath(path) : `${escapePath(folder)}/**/*.md`;
}
