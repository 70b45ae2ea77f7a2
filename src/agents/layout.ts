import { posix } from "node:path";
import { type AgentSpec, stepsOf } from "../domain/agent.ts";
import type { Targets } from "../domain/targets.ts";
import type { Adapter } from "./adapter.ts";
import { ADAPTERS } from "./adapters.ts";

/**
 * The files to lay in a workspace: each target at its own path, and a copy of those that the agent would not find
 * there. `holds` says which other files the workspace has, so that no copy hides an instruction file of its own.
 */
export function layoutFor(agent: AgentSpec, targets: Targets, holds: (path: string) => boolean = () => false): Targets {
  const files = { ...targets };
  // The agent with the fewest places goes first, since what is laid for it may serve the others too.
  for (const adapter of adaptersOf(agent).sort((a, b) => a.skillFolders.length - b.skillFolders.length)) {
    laySkills(adapter, files);
    layInstructions(adapter, files, holds);
  }
  return files;
}

/** Globs of the skills and instruction files that the agent reads by itself. */
export function agentPaths(agent: AgentSpec): string[] {
  const globs = adaptersOf(agent).flatMap(({ skillFolders, instructionFiles, alsoReads = [] }) => [
    ...skillFolders.map((folder) => `${folder}/**`),
    ...instructionFiles.map((file) => `**/${file}`),
    ...alsoReads,
  ]);
  return [...new Set(globs)];
}

const adaptersOf = (agent: AgentSpec): Adapter[] => stepsOf(agent).map((step) => ADAPTERS[step.agent.kind]);

function laySkills({ skillFolders }: Adapter, files: Record<string, string>): void {
  const [home] = skillFolders;
  if (home === undefined) return;
  for (const { name, pages } of skillsIn(files)) {
    if (skillFolders.some((place) => `${place}/${name}/SKILL.md` in files)) continue;
    for (const [path, text] of pages) files[`${home}/${name}/${path}`] ??= text;
  }
}

/** Each skill's files, by their paths inside it. A SKILL.md inside another skill is one of that skill's pages. */
function skillsIn(files: Targets): { name: string; pages: [string, string][] }[] {
  const entries = Object.entries(files);
  const folders = entries.flatMap(([path]) => (path.endsWith("/SKILL.md") ? [posix.dirname(path)] : [])).sort();
  const within = (path: string): boolean => folders.some((folder) => path.startsWith(`${folder}/`));
  const skills = folders
    .filter((folder) => !within(folder))
    .map((folder) => ({
      name: posix.basename(folder),
      pages: entries
        .filter(([path]) => path.startsWith(`${folder}/`))
        .map(([path, text]): [string, string] => [path.slice(folder.length + 1), text]),
    }));
  // A repository that is one skill has no folder to name it.
  const name = /^name:\s*["']?(\w[\w-]*)/m.exec(files["SKILL.md"] ?? "")?.[1];
  const pages = name ? entries.filter(([path]) => !within(path) && !INSTRUCTION_FILE.test(path)) : [];
  return name ? [...skills, { name, pages }] : skills;
}

const INSTRUCTION_FILE = /^(|.*?\/)(?:AGENTS|(?:\.claude\/)?CLAUDE|GEMINI)\.md$/;

function layInstructions(adapter: Adapter, files: Record<string, string>, holds: (path: string) => boolean): void {
  const [own] = adapter.instructionFiles;
  if (own === undefined) return;
  for (const [path, text] of Object.entries(files).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const folder = INSTRUCTION_FILE.exec(path)?.[1];
    if (folder === undefined || /(^|\/)skills\//.test(folder)) continue;
    if (!adapter.instructionFiles.some((name) => folder + name in files) && !holds(folder + own))
      files[folder + own] = text;
  }
}
