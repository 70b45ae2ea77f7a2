import { posix } from "node:path";
import type { Digest } from "./digest.ts";
import { type Incumbent, isUnder } from "./incumbent.ts";
import { digestOfText, type Overlay, overlayBetween, withOverlay } from "./overlay.ts";
import { skillOf, type Targets } from "./targets.ts";

/** An overlay, and the targets that it was written for. */
export interface Candidate {
  base: Targets;
  overlay: Overlay;
}

/** The targets that are not as they were measured. */
export interface Drift {
  /** The overlay's own skills and the always-loaded files. The measurement says nothing about their new text. */
  bound: string[];
  /** Other skills, subagents and commands. */
  other: string[];
}

type WorkingTree = Pick<Incumbent, "targets" | "concealed">;

/** `measured` has each target's digest, and `own` the overlay's paths. */
export function driftSince(measured: Record<string, Digest | null>, own: string[], tree: WorkingTree): Drift {
  const changed = Object.keys({ ...measured, ...tree.targets }).filter(
    (path) => (measured[path] ?? null) !== digestOfText(tree.targets[path]),
  );
  return splitDrift(changed, own, { ...measured, ...tree.targets }, tree);
}

export const driftFrom = ({ base, overlay }: Candidate, tree: WorkingTree): Drift =>
  splitDrift(
    Object.keys(overlayBetween(base, tree.targets)),
    Object.keys(overlay),
    { ...base, ...overlay, ...tree.targets },
    tree,
  );

function splitDrift(changed: string[], own: string[], paths: object, { targets, concealed }: WorkingTree): Drift {
  const ownUnits = new Set(own.map((path) => unitOf(path, paths)));
  const always = Object.entries(targets).flatMap(([path, text]) => (unitOf(path, paths) ? [] : text));
  const isBound = (path: string): boolean => {
    const unit = unitOf(path, paths);
    const isImported = always.some((text) => text.includes(`@${path}`) || text.includes(`@./${path}`));
    return !unit || ownUnits.has(unit) || isImported;
  };
  const visible = changed.filter((path) => own.includes(path) || !concealed.some((prefix) => isUnder(prefix, path)));
  return { bound: visible.filter(isBound), other: visible.filter((path) => !isBound(path)) };
}

/** The skill, subagent or command that a path belongs to. An agent loads each of those only when it needs it. */
function unitOf(path: string, paths: object): string | undefined {
  for (let folder = posix.dirname(path); folder !== "."; folder = posix.dirname(folder)) {
    if (`${folder}/SKILL.md` in paths) return skillOf(`${folder}/SKILL.md`);
  }
  return skillOf(path) ?? (/(^|\/)\.(claude|gemini|opencode)\/(agents?|commands?)\//.test(path) ? path : undefined);
}

/** Candidates that build on each other, oldest first, as one. */
export function composed(steps: Candidate[]): Candidate {
  const base = steps.reduceRight((later, step) => withOverlay(later, undoOf(step)), steps.at(-1)?.base ?? {});
  const after = steps.reduce((targets, { overlay }) => withOverlay(targets, overlay), base);
  return { base, overlay: overlayBetween(base, after) };
}

/** The overlay that takes a candidate back. */
export const undoOf = ({ base, overlay }: Candidate): Overlay =>
  Object.fromEntries(Object.keys(overlay).map((path) => [path, base[path] ?? null]));
