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
  const entries = Object.entries(files);
  const folders = entries.flatMap(([path]) => (path.endsWith("/SKILL.md") ? [posix.dirname(path)] : [])).sort();
  for (const folder of folders) {
    const name = posix.basename(folder);
    const seen = skillFolders.some((place) => `${place}/${name}/SKILL.md` in files);
    const partOfAnother = folders.some((other) => folder.startsWith(`${other}/`));
    if (seen || partOfAnother) continue;
    for (const [path, text] of entries) {
      if (path.startsWith(`${folder}/`)) files[`${home}/${name}${path.slice(folder.length)}`] ??= text;
    }
  }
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
