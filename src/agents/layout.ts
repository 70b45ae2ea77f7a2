import { posix } from "node:path";
import { type AgentSpec, stepsOf } from "../domain/agent.ts";
import { splitFrontMatter } from "../domain/front-matter.ts";
import { importsOf, mayImport, skillsIn } from "../domain/skills.ts";
import { pathMatcher, type Targets } from "../domain/targets.ts";
import type { Adapter } from "./adapter.ts";
import { adapterOf } from "./adapters.ts";

/**
 * The files to lay in a workspace: each target at its own path, and a copy of those that the agent would not find
 * there. `holds` says which other files the workspace has, so that no copy hides an instruction file of its own.
 */
export function layoutFor(agent: AgentSpec, targets: Targets, holds: (path: string) => boolean = () => false): Targets {
  const files = { ...targets };
  const skills = skillsIn(targets);
  for (const { from, to } of skillCopies(agent, targets)) {
    for (const [path, text] of Object.entries(targets)) {
      if (!path.startsWith(from) || (from === "" && INSTRUCTION_FILE.test(path))) continue;
      if (skills.find(({ prefix }) => path.startsWith(prefix))?.prefix === from)
        files[to + path.slice(from.length)] ??= text;
    }
  }
  const reads = pathMatcher(agentPaths(agent));
  for (const [path, text] of Object.entries(targets)) {
    if (skills.some(({ prefix }) => path.startsWith(prefix))) continue;
    if (!reads(path) && reads(placeOf(path))) files[placeOf(path)] ??= text;
  }
  for (const adapter of adaptersOf(agent)) layInstructions(adapter, files, holds);
  return files;
}

/** The folders of the skills that the agent would not find, and where it gets each, as prefixes of paths. */
export function skillCopies(agent: AgentSpec, targets: Targets): { from: string; to: string }[] {
  const skills = skillsIn(targets);
  const taken = new Set(skills.map(({ prefix }) => prefix));
  return adaptersOf(agent).flatMap(({ skillFolders }) =>
    skills.flatMap(({ name, prefix }) => {
      const places = skillFolders.map((folder) => `${folder}/${name}/`);
      const [to] = places;
      if (to === undefined || places.some((place) => taken.has(place))) return [];
      taken.add(to);
      return [{ from: prefix, to }];
    }),
  );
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

/** For each skill that is too long for the agent, the number of the first line that it would not load whole. */
export function skillCuts(agent: AgentSpec, targets: Targets): Record<string, number> {
  const most = Math.min(...adaptersOf(agent).map(({ skillBytes = Infinity }) => skillBytes));
  const cuts = skillsIn(targets).flatMap(({ prefix }) => {
    const path = `${prefix}SKILL.md`;
    const text = targets[path] ?? "";
    const left = Buffer.byteLength(splitFrontMatter(text).body) - most;
    return left > 0 ? [[path, String(Buffer.from(text).subarray(0, -left)).split("\n").length]] : [];
  });
  return Object.fromEntries(cuts);
}

/** The agent with the fewest places comes first, since what is laid for it may serve the others too. */
const adaptersOf = (agent: AgentSpec): Adapter[] =>
  stepsOf(agent)
    .map((step) => adapterOf(step.agent.kind))
    .sort((a, b) => a.skillFolders.length - b.skillFolders.length);

/** Where Claude Code gets a plugin's subagent or command. Any other file stays where it is. */
export const placeOf = (path: string): string =>
  path.replace(/^(?:(?!\.|(?:skills|docs?)\/)[^/]+\/)*(?=(?:agents|commands)\/[^/]+\.md$)/, ".claude/");

const INSTRUCTION_FILE = /^(|.*?\/)(?:AGENTS|(?:\.claude\/)?CLAUDE|GEMINI)\.md$/;

function layInstructions(adapter: Adapter, files: Record<string, string>, holds: (path: string) => boolean): void {
  const [own] = adapter.instructionFiles;
  if (own === undefined) return;
  for (const path of Object.keys(files).sort()) {
    const folder = INSTRUCTION_FILE.exec(path)?.[1];
    if (folder === undefined || /(^|\/)skills\//.test(folder)) continue;
    if (adapter.instructionFiles.some((name) => folder + name in files) || holds(folder + own)) continue;
    // The copy's reader follows no imports, or would follow them from another folder.
    const losesImports = mayImport(path) && !(mayImport(own) && posix.dirname(path) === posix.dirname(folder + own));
    const imported = losesImports ? importsOf(path, (file) => files[file]) : [];
    files[folder + own] = [path, ...imported].map((file) => files[file]).join("\n\n");
  }
}
