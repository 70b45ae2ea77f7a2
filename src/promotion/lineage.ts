import { type Candidate, driftFrom, undoOf } from "../domain/candidate.ts";
import type { Generation } from "../domain/generation.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import { overlayBetween, withOverlay } from "../domain/overlay.ts";
import type { Host, Project } from "../domain/project.ts";
import { isSameScope } from "../domain/skill-scope.ts";
import { daysAfter, latestOf } from "../domain/time.ts";
import type { Verdict } from "../domain/verdict.ts";
import { some } from "../domain/words.ts";
import { droppedIn, listGenerations } from "../store/generations.ts";
import { readIncumbent } from "../store/incumbent.ts";
import { type Promotion, type Promotions, readPromotions } from "./decisions.ts";

/** A home's generations, and how they relate to its working tree. */
export interface Lineage {
  project: Project;
  /** The working tree's targets. */
  tree: Incumbent;
  /** By id, oldest first. */
  history: Map<string, Generation>;
  promotions: Promotions;
}

export async function readLineage(project: Project, host: Host): Promise<Lineage> {
  const [tree, generations] = await Promise.all([readIncumbent(project), listGenerations(project.home)]);
  const history = new Map(generations.map((generation) => [generation.id, generation]));
  return { project, tree, history, promotions: await readPromotions(project, host, generations, tree.targets) };
}

/** The generations that ran under the same `--only` as this project, or like it under none. Oldest first. */
export const generationsInScope = ({ project, history }: Pick<Lineage, "project" | "history">): Generation[] =>
  [...history.values()].filter((generation) => isSameScope(generation, project));

/** Unapplied promotions, oldest first, and the working tree with them on top. */
export interface Path {
  ancestors: Promotion[];
  incumbent: Incumbent;
  /** Why it ends before the last of the promotions that were asked for. */
  objection?: string;
}

/** Lays promotions on the working tree in turn. It passes over those that do not fit it, as the applied ones do not. */
export function pathThrough(ids: string[], lineage: Lineage): Path {
  const steps = ids.flatMap((id) => lineage.promotions.get(id) ?? []);
  const first = steps.findLastIndex(({ base }) => Object.keys(overlayBetween(base, lineage.tree.targets)).length === 0);
  const path: Path = { ancestors: [], incumbent: lineage.tree };
  for (const step of steps.slice(Math.max(0, first))) {
    if (driftFrom(step, path.incumbent).bound.length > 0) continue;
    const generation = lineage.history.get(step.id);
    const fate =
      step.state === "declined" ? "was declined" : !(generation && isFresh(generation, lineage)) && "has expired";
    if (droppedIn(lineage.project.home, generation))
      return { ...path, objection: `It builds on generation ${step.id}, which holds an edit that was dropped.` };
    if (fate) return { ...path, objection: `It builds on generation ${step.id}, which ${fate}.` };
    path.ancestors.push(step);
    path.incumbent = { ...path.incumbent, targets: withOverlay(path.incumbent.targets, step.overlay) };
  }
  return path;
}

/** The path from the working tree to a generation's candidate. It has an objection unless the candidate fits there. */
export function pathTo({ ancestors }: Generation, candidate: Candidate, lineage: Lineage): Path {
  const path = pathThrough(ancestors, lineage);
  const { bound } = driftFrom(candidate, path.incumbent);
  return path.objection || bound.length === 0 ? path : { ...path, objection: `${some(bound)} changed after it began.` };
}

/** The working tree with the promotions that are still valid once `generation` is over. */
export function pathAfter(generation: Generation | undefined, lineage: Lineage): Path {
  const promoted = lineage.history.get(generation?.repeats ?? "");
  const last = promoted?.outcome?.decision === "promote" ? promoted : generation;
  return pathThrough(last ? [...last.ancestors, last.id] : [], lineage);
}

/**
 * When a generation's trials become too old to apply. Until it has a record, its start counts as its oldest pair.
 * One that is dated before an earlier generation ran under a slow clock, so its life counts from that one's start.
 */
export function expiryOf(
  { id, startedAt, outcome }: Generation,
  lineage: Lineage,
  stated = outcome?.expiresAt,
): string {
  const { lifeDays } = lineage.project.config.promotion;
  const now = new Date().toISOString();
  const later = [...lineage.history.values()]
    .filter((other) => Number(other.id) < Number(id) && other.startedAt > startedAt && other.startedAt <= now)
    .map((other) => daysAfter(other.startedAt, lifeDays));
  return latestOf(stated ?? daysAfter(startedAt, lifeDays), ...later);
}

/** When a promotion can no longer be applied. It is of no use once an ancestor that it carries has expired. */
export function expiryWithAncestors(generation: Generation, lineage: Lineage): string {
  const { ancestors } = pathThrough(generation.ancestors, lineage);
  const carried = ancestors.flatMap(({ id }) => lineage.history.get(id) ?? []);
  const [earliest = ""] = [...carried, generation].map((one) => expiryOf(one, lineage)).sort();
  return earliest;
}

/** Whether a record of it could still be applied. */
export const isFresh = (generation: Generation, lineage: Lineage): boolean =>
  Date.parse(expiryOf(generation, lineage)) > Date.now();

/** The verdicts of the promotions, applied or not, that led to an incumbent, oldest first. */
export function verdictsBehind(incumbent: Incumbent, { history, promotions }: Lineage): Verdict[] {
  const verdicts: Verdict[] = [];
  let { targets } = incumbent;
  for (const promotion of [...promotions.values()].reverse()) {
    const { id, base, overlay } = promotion;
    const verdict = history.get(id)?.outcome?.verdict;
    const { bound } = driftFrom({ base: withOverlay(base, overlay), overlay }, { ...incumbent, targets });
    if (!verdict || bound.length > 0) continue;
    verdicts.unshift(verdict);
    targets = withOverlay(targets, undoOf(promotion));
  }
  return verdicts;
}

/** The promotions that nobody has applied or declined, oldest first. */
export const undecidedIn = ({ history, promotions }: Lineage): Generation[] =>
  [...history.values()].filter(({ id }) => promotions.get(id)?.state === "undecided");

/** Those of them that fit the working tree and have not expired. */
export const pendingIn = (lineage: Lineage): Generation[] =>
  undecidedIn(lineage).filter((generation) => fateOf(generation, lineage) === "pending");

/** What has become of a promotion. */
export type Fate = "pending" | "applied" | "declined" | "expired" | "outdated";

export function fateOf(generation: Generation, lineage: Lineage): Fate | undefined {
  if (generation.outcome?.verdict?.decision !== "promote") return undefined;
  const state = lineage.promotions.get(generation.id)?.state ?? "undecided";
  if (state !== "undecided") return state === "declined" ? "declined" : "applied";
  if (pathAfter(generation, lineage).ancestors.at(-1)?.id === generation.id) return "pending";
  return isFresh(generation, lineage) ? "outdated" : "expired";
}
