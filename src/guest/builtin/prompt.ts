import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "yaml";
import type { SingleAgent } from "../../domain/agent.ts";
import { splitFrontMatter } from "../../domain/front-matter.ts";
import { importsOf, mayImport } from "../../domain/skills.ts";

/** What the builtin agent reads from stdin, as JSON. */
export interface BuiltinJob
  extends Pick<SingleAgent, "model" | "tools" | "system" | "effort" | "maxTokens" | "temperature"> {
  prompt: string;
  url: string;
  key: string;
  skillFolders: string[];
  instructionFiles: string[];
}

export interface FoundSkill {
  name: string;
  folder: string;
  text: string;
}

const ROLE =
  "You are a coding agent, working alone in the current folder. Use the tools to do the task, then answer in brief.";
const SKILLS = "Skills. When one fits the task, load it with load_skill before you start, and follow it.";

export function systemPrompt(job: BuiltinJob, skills: FoundSkill[]): string {
  const withImports = (path: string) => [path, ...(mayImport(path) ? importsOf(path, textAt) : [])];
  // A set, since CLAUDE.md is often a link to AGENTS.md, or copies or imports it.
  const instructions = new Set(job.instructionFiles.flatMap(withImports).map(textAt));
  const list = skills.map((skill) => `- ${skill.name}: ${descriptionOf(skill)}`);
  const parts = job.tools
    ? [ROLE, ...instructions, list.length > 0 ? [SKILLS, ...list].join("\n") : ""]
    : [...instructions, ...skills.flatMap(wholeSkill)];
  return [...parts, job.system]
    .map((part) => part?.trim())
    .filter(Boolean)
    .join("\n\n");
}

/** A skill that is in several of the folders counts once. */
export function findSkills(places: string[]): FoundSkill[] {
  const skills = new Map<string, FoundSkill>();
  for (const place of places.filter((folder) => existsSync(`${folder}/`))) {
    for (const name of readdirSync(place).sort()) {
      const folder = join(place, name);
      const text = textAt(join(folder, "SKILL.md"));
      if (text && !skills.has(name)) skills.set(name, { name, folder, text });
    }
  }
  return [...skills.values()];
}

function descriptionOf({ text }: FoundSkill): string {
  const { header = "" } = splitFrontMatter(text);
  const document = parseDocument(header);
  // People write a colon in a description without quotes, which is no YAML but is plain to read.
  const description = document.errors.length > 0 ? /^description:(.*)/m.exec(header)?.[1] : document.get("description");
  return String(description ?? "")
    .replace(/\s+/g, " ")
    .trim();
}

/** Without tools the model cannot open a skill's other pages, so they follow it. */
function wholeSkill({ folder, text }: FoundSkill): string[] {
  const pages = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter(
    (path) => path.endsWith(".md") && path !== "SKILL.md",
  );
  return [text, ...pages.sort().map((path) => textAt(join(folder, path)))];
}

function textAt(path: string): string {
  if (!existsSync(path) || !statSync(path).isFile()) return "";
  return new TextDecoder().decode(readFileSync(path)).replaceAll("\r\n", "\n");
}
