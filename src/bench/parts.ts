import { copiesOf, type Incumbent } from "../domain/incumbent.ts";
import { skillOf, type Targets } from "../domain/targets.ts";

/** Something that an ablation can mask: whole files, or the same lines of each. */
export interface Part {
  name: string;
  paths: string[];
  lines?: { from: number; to: number };
}

export type Grain = "skill" | "section";

/** By default each skill is one part, and every other target is cut into sections. */
export function partsOf(incumbent: Incumbent, by?: Grain): Part[] {
  const parts = new Map<string, Part>();
  const seen = new Set<string>();
  for (const [path, text] of Object.entries(incumbent.targets)) {
    const skill = skillOf(path);
    if (skill && by !== "section") {
      parts.set(skill, { name: skill, paths: [...(parts.get(skill)?.paths ?? []), path] });
    } else if (by !== "skill" && !seen.has(path)) {
      const paths = copiesOf(incumbent, path).filter((copy) => incumbent.targets[copy] === text);
      for (const copy of paths) seen.add(copy);
      const sections = /\.(md|mdc|markdown)$/i.test(path) ? sectionsOf(text) : [];
      if (sections.length === 0 && !skill) parts.set(path, { name: path, paths });
      for (const { title, ...lines } of sections) {
        const name = parts.has(`${path}#${title}`) ? `${path}#${title} (line ${lines.from + 1})` : `${path}#${title}`;
        parts.set(name, { name, paths, lines });
      }
    }
  }
  return [...parts.values()];
}

export function withoutParts(targets: Targets, parts: Part[]): Targets {
  const kept = Object.entries(targets).flatMap(([path, text]) => {
    const cuts = parts.filter(({ paths }) => paths.includes(path)).map(({ lines }) => lines);
    if (cuts.includes(undefined)) return [];
    const isCut = (index: number): boolean => cuts.some((cut) => cut && cut.from <= index && index < cut.to);
    const rest = linesOf(text).filter((_line, index) => !isCut(index));
    return [[path, rest.join("")]];
  });
  return Object.fromEntries(kept);
}

/** A section is a heading with its text, up to the next heading. One with no text of its own is no part. */
function sectionsOf(text: string): { title: string; from: number; to: number }[] {
  const lines = linesOf(text.replace(/^\uFEFF/, ""));
  const headings: { title: string; from: number }[] = [];
  let fence = lines[0]?.trim() === "---" ? "---" : undefined;
  for (const [from, line] of lines.entries()) {
    if (fence) {
      if (from > 0 && line.trim().startsWith(fence)) fence = undefined;
      continue;
    }
    fence = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
    const title = /^ {0,3}#{1,6}[ \t](.*)/.exec(line)?.[1]?.trim();
    if (title) headings.push({ title, from });
  }
  return headings
    .map((heading, index) => ({ ...heading, to: headings[index + 1]?.from ?? lines.length }))
    .filter(({ from, to }) => lines.slice(from + 1, to).some((line) => line.trim()));
}

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);
