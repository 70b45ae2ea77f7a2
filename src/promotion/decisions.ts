import { git } from "../corpus/git.ts";
import { type Candidate, composed } from "../domain/candidate.ts";
import type { Generation } from "../domain/generation.ts";
import type { Host } from "../domain/host.ts";
import { type LineEdit, lineEditsOf, missingFrom, plainLine } from "../domain/line-edits.ts";
import type { Project } from "../domain/project.ts";
import type { Targets } from "../domain/targets.ts";
import { type Apply, listApplies, readApplies } from "../store/applies.ts";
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
}

/** By generation id. */
export type Promotions = Map<string, Promotion>;

/** Reverting is read from the working tree and not stored, so a promotion on another branch counts once it is merged. */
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
  const applies = (await readApplies(home, ["applied"])).filter(({ forReview }) => !forReview);

  const newestFirst: Promotion[] = [];
  for (const generation of promoted.toReversed()) {
    const { id, ancestors, dismissedAt } = generation;
    const candidate = candidates.get(id);
    if (!candidate) continue;
    const edits = lineEditsOf(candidate);
    const later = newestFirst.flatMap(({ state, edits }) => (state === "applied" || state === "amended" ? edits : []));
    const missing = missingFrom(targets, edits).filter((edit) => !later.some((other) => overrides(other, edit)));
    // It may only take back a part of an unapplied ancestor, which a tree without either holds too.
    const whole = composed([...ancestors, id].flatMap((one) => candidates.get(one) ?? []));
    const wasApplied = async () =>
      (await wasWritten(home, generation, applies)) || wasCommitted(project, host, generation, edits);

    let state: Promotion["state"] = "undecided";
    if (missingFrom(targets, lineEditsOf(whole)).length === 0) state = "applied";
    else if (dismissedAt) state = "declined";
    else if (await wasApplied())
      state = missing.length === 0 ? "applied" : missing.length < edits.length ? "amended" : "declined";
    newestFirst.push({ ...candidate, id, edits, state });
  }
  return new Map(newestFirst.reverse().map((promotion) => [promotion.id, promotion]));
}

/** The promotions that a person has turned down, whole or in part. */
export const turnedDown = (promotions: Promotions): Promotion[] =>
  [...promotions.values()].filter(({ state }) => state === "declined" || state === "amended");

/** Where the repository and the applies stand now. What people decide on a candidate comes after this. */
export async function offeredNow({ home, config }: Project, host: Host): Promise<Generation["offered"]> {
  const commit = await gitText(host, config.repo, ["rev-parse", "--verify", "HEAD"]);
  return { commit: commit?.trim(), lastApply: (await listApplies(home)).at(-1)?.number ?? 0 };
}

/** A later promotion that replaces a line is no person's verdict on it. */
const overrides = (later: LineEdit, edit: LineEdit): boolean =>
  later.path === edit.path && (edit.kind === "rearranged" || (later.kind !== "rearranged" && later.line === edit.line));

async function wasWritten(home: string, { id, offered }: Generation, applies: Apply[]): Promise<boolean> {
  const digests = applies
    .filter(({ number }) => number > (offered?.lastApply ?? 0))
    .flatMap(({ records }) => records.flatMap(({ generation, digest }) => (generation === id ? digest : [])));
  return digests.length > 0 && digests.includes((await readRecordDigest(generationFiles(home, id))) ?? "");
}

/** This finds a promotion that was merged from a pull request, or applied in another clone. */
async function wasCommitted({ config }: Project, host: Host, { offered }: Generation, edits: LineEdit[]) {
  if (!offered?.commit) return false;
  const paths = new Set(edits.map(({ path }) => path));
  const patches = ["--patch", "--format=", "--full-history", "--no-color", "--no-textconv", "--no-show-signature"];
  const log = await gitText(host, config.repo, ["log", ...patches, `${offered.commit}..HEAD`, "--", ...paths]);
  const lines = new Set(log?.split("\n").map((line) => line.slice(0, 1) + plainLine(line.slice(1))));
  return edits.every(
    (edit) => edit.kind !== "rearranged" && lines.has((edit.kind === "added" ? "+" : "-") + edit.line),
  );
}

/** `repo` may be a plain folder, or a clone without the commit. */
const gitText = (host: Host, repo: string, args: string[]): Promise<string | undefined> =>
  git(host, repo, args).then(String, () => undefined);
