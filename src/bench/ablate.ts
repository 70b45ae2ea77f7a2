import { readdir } from "node:fs/promises";
import { relative } from "node:path";
import type { CommandOutput } from "../cli/perform.ts";
import { UserError } from "../domain/errors.ts";
import { copiesOf, type Incumbent } from "../domain/incumbent.ts";
import { overlayBetween } from "../domain/overlay.ts";
import type { Host, Project } from "../domain/project.ts";
import { skillOf, type Targets } from "../domain/targets.ts";
import { plural, shellWord, some } from "../domain/words.ts";
import { writeOverlay } from "../store/generations.ts";
import { readIncumbent } from "../store/incumbent.ts";
import type { PlannedArm } from "./arms.ts";
import { type MeasureOptions, measure } from "./measure.ts";
import type { ArmVerdict, BenchResult, Cell } from "./result.ts";

export interface AblateOptions extends MeasureOptions {
  by?: "skill" | "section";
  /** Masks only the parts whose names hold one of these. */
  only?: string[];
  /** A new folder for an overlay without the parts that did no good. */
  write?: string;
}

/** Measures the incumbent against itself with one skill or section masked at a time. */
export async function ablate(project: Project, host: Host, options: AblateOptions): Promise<CommandOutput> {
  const { write, cwd } = options;
  const incumbent = await readIncumbent(project);
  const { targets } = incumbent;
  const { agent } = project.config;
  const parts = chosen(partsOf(incumbent, options.by), options.only);
  if (write) await refuseToReplace(write);
  const arms: PlannedArm[] = [{ name: "incumbent", role: "baseline", targets, agent }];
  for (const part of parts)
    arms.push({ name: `without ${part.name}`, role: "candidate", targets: withoutParts(targets, [part]), agent });

  async function conclude(measured: BenchResult): Promise<BenchResult> {
    const result = asAblation(measured);
    if (!write) return result;
    const removed = parts.filter((_part, place) => result.verdicts[place] && isRemovable(result.verdicts[place]));
    const told = (note: string): BenchResult => ({ ...result, warnings: [...result.warnings, note] });
    if (result.stopped) return told("No overlay is written until the ablation is complete.");
    if (removed.length === 0) return told("No part can go, so no overlay was written.");
    await refuseToReplace(write);
    await writeOverlay(write, overlayBetween(targets, withoutParts(targets, removed)));
    const next = `evolve run --overlay ${shellWord(relative(cwd, write))}`;
    return told(
      `Wrote an overlay without ${some(removed.map(({ name }) => name))}. To test the removals together: ${next}`,
    );
  }
  return measure(project, host, { kind: "ablate", arms, conclude }, options);
}

function chosen(parts: Part[], words: string[] = []): Part[] {
  const names = parts.map(({ name }) => name);
  const fits = (name: string, word: string): boolean => (names.includes(word) ? name === word : name.includes(word));
  const unknown = words.find((word) => !names.some((name) => fits(name, word)));
  if (parts.length > 0 && unknown === undefined) {
    return parts.filter(({ name }) => words.length === 0 || words.some((word) => fits(name, word)));
  }
  throw new UserError({
    code: "no-parts",
    message:
      parts.length > 0
        ? `No skill or section has "${unknown}" in its name.`
        : "There is no skill or section to leave out.",
    hint: parts.length > 0 ? `The parts are: ${some(names, 40)}.` : "Check `targets` in evolve.yaml, and --by.",
  });
}

/** Writing an overlay replaces its folder. */
async function refuseToReplace(folder: string): Promise<void> {
  const isFree = await readdir(folder).then(
    (names) => names.length === 0,
    (error: NodeJS.ErrnoException) => error.code === "ENOENT",
  );
  if (isFree) return;
  throw new UserError({
    code: "overlay-exists",
    message: `${folder} exists and is not an empty folder.`,
    hint: "Give --write a new folder, such as overlays/lean.",
  });
}

/** A measured loss above this is not waved through, even where a large one is ruled out. */
const NEGLIGIBLE_LOSS = 0.02;

/** Reads each arm's verdict as one on the part that the arm lacks. A needed part is a finding, not a regression. */
export function asAblation(result: BenchResult): BenchResult {
  const scores = result.cells.filter(({ metric, against }) => metric === "score" && against === result.arms[0]?.name);
  const verdicts = result.verdicts.map((verdict) => {
    const own = scores.filter(({ arm }) => arm === verdict.arm);
    return { ...verdict, part: partOf(verdict, own) };
  });
  if (result.decision === "unmeasured") return { ...result, verdicts };
  const counts = (["needed", "harmful", "dead weight", "unclear"] as const).flatMap((kind) => {
    const count = verdicts.filter(({ part }) => part === kind).length;
    return count > 0 ? [`${count} ${kind}`] : [];
  });
  const learnt = verdicts.some(({ part }) => part !== "unclear");
  return {
    ...result,
    verdicts,
    decision: learnt ? "no_regression" : "insufficient_evidence",
    summary: `Of ${plural(verdicts.length, "part")}: ${counts.join(", ")}.`,
    exitCode: learnt ? 0 : 2,
  };
}

const isRemovable = ({ part }: ArmVerdict): boolean => part === "dead weight" || part === "harmful";

function partOf({ decision }: ArmVerdict, scores: Cell[]): NonNullable<ArmVerdict["part"]> {
  const whole = scores.find(({ scope }) => scope.kind === "corpus");
  if (whole?.decision === "worse") return "needed";
  if (decision === "improved") return "harmful";
  if (decision !== "no_regression" || !whole) return "unclear";
  // A skill that one task in fifty needs hardly moves the corpus's score.
  const missed = scores.some(({ difference, decision }) => difference.high < 0 || decision === "worse");
  return missed || whole.difference.estimate < -NEGLIGIBLE_LOSS - (whole.floor ?? 0) ? "unclear" : "dead weight";
}

/** Something that an ablation can mask: whole files, or the same lines of each. */
interface Part {
  name: string;
  paths: string[];
  lines?: { from: number; to: number };
}

/** By default each skill is one part, and every other target is cut into sections. */
export function partsOf(incumbent: Incumbent, by?: AblateOptions["by"]): Part[] {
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
