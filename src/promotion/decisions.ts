import { git } from "../corpus/git.ts";
import { type Candidate, composed } from "../domain/candidate.ts";
import type { Generation } from "../domain/generation.ts";
import { type LineEdit, lineEditsOf, missingFrom, plainLine } from "../domain/line-edits.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Targets } from "../domain/targets.ts";
import { type Apply, editsOf, listApplies, readApplies } from "../store/applies.ts";
import { generationFiles, readCandidate, readRecordDigest } from "../store/generations.ts";

/** A promoted candidate, and what people have done with it. */
export interface Promotion extends Candidate {
  id: string;
  edits: LineEdit[];
  /**
   * `declined`: dismissed, rolled back, or applied and then taken out of the working tree again.
   * `amended`: applied, and then taken out in part.
   */
  state: "undecided" | "applied" | "amended" | "declined";
  /** It is undecided, and has been applied for a pull request or on another branch. */
  inReview: boolean;
}

/** By generation id. */
export type Promotions = Map<string, Promotion>;

/** Reverting is read from the working tree and from git, and is not stored: another checkout may hold the promotion. */
export async function readPromotions(
  project: Project,
  host: Host,
  generations: Generation[],
  targets: Targets,
): Promise<Promotions> {
  const { home } = project;
  const promoted = generations.filter(({ outcome }) => outcome?.verdict?.decision === "promote");
  const candidates = new Map<string, Candidate | undefined>();
  // A damaged folder is refused when it is applied, and must not stop the commands that only look at it.
  for (const one of promoted) candidates.set(one.id, await readCandidate(home, one).catch(() => undefined));
  const applies = await readApplies(home, ["applied"]);

  const newestFirst: Promotion[] = [];
  /** Those that reached the repository as one change with a later promotion, which may have replaced their lines. */
  const carried = new Set<string>();
  for (const generation of promoted.toReversed()) {
    const { id, ancestors, dismissedAt } = generation;
    const candidate = candidates.get(id);
    if (!candidate) continue;
    const edits = lineEditsOf(candidate);
    // It may only take back a part of an unapplied ancestor, which a tree without either holds too.
    const whole = lineEditsOf(composed([...ancestors, id].flatMap((one) => candidates.get(one) ?? [])));
    const later = newestFirst.flatMap(({ state, edits }) => (state === "applied" || state === "amended" ? edits : []));
    const lost = (some: LineEdit[]): number =>
      missingFrom(targets, some).filter((edit) => !later.some((other) => overrides(other, edit))).length;
    const isHeld = missingFrom(targets, whole).length === 0;
    const written = isHeld ? undefined : await lastApplyOf(home, generation, applies);
    const commits = isHeld ? [] : await changedLines(project, host, [...edits, ...whole], commitsSince(generation));
    if (whole.length > 0 && (isHeld || wereMade(whole, commits))) for (const one of ancestors) carried.add(one);
    const wasApplied = async () =>
      carried.has(id) ||
      wereMade(edits, commits) ||
      wereMade(whole, commits) ||
      (written && !written.forReview && !(await isOnAnotherBranch(project, host, written)));

    let state: Promotion["state"] = "undecided";
    if (isHeld) state = "applied";
    else if (dismissedAt) state = "declined";
    else if (await wasApplied()) {
      const isGone = lost(edits) === edits.length || lost(whole) === whole.length;
      state = isGone ? "declined" : lost(edits) > 0 ? "amended" : "applied";
    } else if (written?.forReview && edits.filter((edit) => wereMade([edit], commits)).length >= edits.length / 3) {
      // A reviewer changed the pull request, and a squashed merge left no trace of the rest.
      state = "amended";
    }
    newestFirst.push({ ...candidate, id, edits, state, inReview: state === "undecided" && Boolean(written) });
  }
  return new Map(newestFirst.reverse().map((promotion) => [promotion.id, promotion]));
}

/** The promotions that a person has turned down, whole or in part. */
export const turnedDown = (promotions: Promotions): Promotion[] =>
  [...promotions.values()].filter(({ state }) => state === "declined" || state === "amended");

/** The current commit and the last apply. What people decide on a candidate comes after this. */
export async function offeredNow({ home, config }: Project, host: Host): Promise<Generation["offered"]> {
  const commit = await gitText(host, config.repo, ["rev-parse", "--verify", "HEAD"]);
  return { commit: commit?.trim(), lastApply: (await listApplies(home)).at(-1)?.number ?? 0 };
}

/** A later promotion that replaces a line is no person's verdict on it. */
const overrides = (later: LineEdit, edit: LineEdit): boolean =>
  later.path === edit.path && (edit.kind === "rearranged" || (later.kind !== "rearranged" && later.line === edit.line));

async function lastApplyOf(home: string, { id, offered }: Generation, applies: Apply[]): Promise<Apply | undefined> {
  const own = await readRecordDigest(generationFiles(home, id)).catch(() => undefined);
  return applies.findLast(
    ({ number, records }) => number > (offered?.lastApply ?? 0) && records.some(({ digest }) => digest === own),
  );
}

/** These find a promotion that was merged from a pull request, or applied in another clone. */
const commitsSince = ({ offered, startedAt }: Generation): string[] =>
  offered?.commit ? [`${offered.commit}..HEAD`] : [`--since=${startedAt}`, "HEAD"];

/** Whether commits that HEAD lacks, such as an open pull request's, make the apply's edits and do not take them back. */
async function isOnAnotherBranch(project: Project, host: Host, apply: Apply): Promise<boolean> {
  const edits = editsOf(apply);
  const lines = await changedLines(project, host, edits, ["--branches", "--remotes", "--not", "HEAD"]);
  const count = (kind: string, line: string) => lines.filter((one) => one.kind === kind && one.line === line).length;
  const net = lines.filter(({ kind, line }) => count(kind, line) > count(kind === "added" ? "removed" : "added", line));
  return wereMade(edits, net);
}

type ChangedLine = { kind: "added" | "removed"; line: string };

const wereMade = (edits: LineEdit[], lines: ChangedLine[]): boolean =>
  edits.every((edit) => lines.some(({ kind, line }) => kind === edit.kind && line === edit.line));

/** Each time that one of the commits added or removed a line of the edits. */
async function changedLines({ config }: Project, host: Host, edits: LineEdit[], commits: string[]) {
  const paths = new Set(edits.map(({ path }) => path));
  const patches = ["--patch", "--format=", "--full-history", "--no-color", "--no-textconv", "--no-show-signature"];
  const log = (await gitText(host, config.repo, ["log", ...patches, ...commits, "--", ...paths])) ?? "";
  const wanted = new Set(edits.flatMap((edit) => (edit.kind === "rearranged" ? [] : edit.line)));
  return [...log.matchAll(/^([+-])(.*)/gm)]
    .map(([, sign, line = ""]): ChangedLine => ({ kind: sign === "+" ? "added" : "removed", line: plainLine(line) }))
    .filter(({ line }) => wanted.has(line));
}

/** `repo` may be a plain folder, or a clone without the commit. */
const gitText = (host: Host, repo: string, args: string[]): Promise<string | undefined> =>
  git(host, repo, args).then(String, () => undefined);
