import { digestOfJson } from "../domain/digest.ts";
import type { Decision, Generation } from "../domain/generation.ts";
import type { Host } from "../domain/host.ts";
import { powersOf } from "../domain/powers.ts";
import type { Project } from "../domain/project.ts";
import type { Verdict } from "../domain/verdict.ts";
import { campaignOf } from "../gate/campaign.ts";
import { type Lineage, pathAfter } from "../promotion/lineage.ts";
import { generationFiles } from "../store/generations.ts";
import { prune } from "../store/retention.ts";
import { type HeldRun, withRun } from "../store/run.ts";
import { type RigOptions, withRig } from "../trial/rig.ts";
import { beginGeneration } from "./begin.ts";
import { type Loop, readDecisions, readGround } from "./context.ts";
import { runGeneration } from "./generation.ts";
import { type Handwritten, readOffered, vetOffered } from "./handwritten.ts";
import { preflight } from "./preflight.ts";
import { presentOf } from "./present.ts";
import { quoteRun, recentTrials } from "./quote.ts";
import { describeQuote } from "./quote-words.ts";
import { reportGeneration } from "./report.ts";

export interface LoopOptions extends RigOptions {
  /** Default: 1. */
  generations?: number;
  /** A folder with a hand-written candidate, which takes the place of the first proposal. */
  overlay?: string;
  /** Use the tasks marked `expensive` too. */
  expensive?: boolean;
  /** Runs while the run is still open, so that after a kill the same call comes back to it and spends nothing. */
  beforeEnd?(result: LoopResult): Promise<void>;
}

export interface GenerationResult {
  id: string;
  decision: Decision;
  /** The path of the promotion record. */
  record: string;
  /** The path of report.html. */
  report: string;
  /** The trials that the gate issued for this generation's test. */
  trials: number;
  idea?: string;
  reasons: string[];
  flags: string[];
  verdict?: Verdict;
  /** For a promotion: how it changes what an agent may do. If it does, it waits for a person. */
  powers?: string[];
  /** For a promotion: whether a person has declined it meanwhile. */
  declined?: boolean;
  /** For a promotion: whether it has gone to a pull request or another branch, where a person decides on it. */
  inReview?: boolean;
}

export interface LoopResult {
  generations: GenerationResult[];
  /** The promotions that have not been applied, oldest first. The last one's record carries the others. */
  promotions: GenerationResult[];
  simulated: boolean;
  /** Over the whole run, restarts included. `usd` is missing when unknown, and `interruptedUsd` gave no result. */
  spent: { trials: number; usd?: number; interruptedUsd: number };
  /** The cap that ended the run early, if one did. */
  stopped?: string;
  campaign?: string;
}

/** Runs generations until there have been enough, or the budget is spent. After a crash, the same call carries on. */
export async function runLoop(project: Project, host: Host, options: LoopOptions = {}): Promise<LoopResult> {
  const { config } = project;
  const count = options.generations ?? 1;
  const proposes = count > 1 || !options.overlay;
  const offered = options.overlay ? await readOffered(options.overlay) : undefined;
  const request = digestOfJson({ count, edits: offered?.edits });
  return withRun(project.home, { command: "run", request }, async (run) => {
    const ground = await readGround(project, host, { needsTrain: proposes, expensive: options.expensive });
    const rules = { incumbent: ground.tree, limits: config.overlay, tasks: ground.corpus, redact: host.redact };
    // Once it has been judged, it may well have been applied too.
    const judged = ground.history.get(run.state.generations[0] ?? "")?.outcome?.closed;
    const handwritten = offered && !judged ? await vetOffered(offered, rules) : undefined;
    const agents = [config.agent, ...(proposes && config.proposer ? [config.proposer] : [])];
    const tasks = [...ground.train, ...ground.holdout];

    return withRig(project, host, { ...options, run: run.state.id, agents, tasks }, async (rig) => {
      if (run.state.generations.length > 0)
        rig.onEvent({ type: "note", text: "Carrying on with the run that was interrupted." });
      await preflight(rig, ground, { proposes, handwritten: Boolean(offered), signal: options.signal });
      const trials = await recentTrials(rig, ground.tree.targets, proposes);
      const { monthUsd } = rig.ledger.spent();
      const terms = { workers: rig.supervisor.slots, budget: rig.budget, monthUsd, generations: count, proposes };
      rig.onEvent({ type: "note", text: describeQuote(await quoteRun(config, ground, trials, terms)) });
      const loop = { ...ground, rig, present: presentOf(rig, ground.corpus) };
      const result = await runGenerations(loop, run, count, handwritten);
      await options.beforeEnd?.(result);
      await prune(project, [...loop.history.values()]);
      return result;
    });
  });
}

async function runGenerations(loop: Loop, run: HeldRun, count: number, handwritten?: Handwritten): Promise<LoopResult> {
  const { rig, history } = loop;
  const done = run.state.generations.flatMap((id) => history.get(id) ?? []).filter(({ outcome }) => outcome?.closed);
  // A kill may have come between a verdict and its report.
  for (const generation of done.slice(-1)) await reportGeneration(loop, generation);
  let stopped: string | undefined;
  while (done.length < count && !stopped) {
    const { id, stages } = await beginGeneration(
      loop,
      pathAfter(done.at(-1), loop),
      done.length === 0 ? handwritten : undefined,
    );
    run.state.generations = [...done.map((generation) => generation.id), id];
    await run.save();
    const generation = await runGeneration(stages);
    if ("objection" in generation) {
      rig.onEvent({ type: "note", text: `Generation ${id} is left untested. ${generation.objection}` });
      continue;
    }
    done.push(generation);
    await readDecisions(loop);
    await reportGeneration(loop, generation);
    rig.onEvent({
      type: "note",
      text: `Generation ${id}: ${generation.outcome?.decision}. ${generation.outcome?.reasons[0]}`,
    });
    if (done.length < count || !generation.outcome?.closed) stopped = rig.supervisor.shortfall(2);
  }
  const { trials, usd, interruptedUsd } = rig.ledger.spent();
  const known = usd > 0 || trials === 0 || done.some(({ outcome }) => outcome?.spent.usd !== undefined);
  const standing = pathAfter(done.at(-1), loop).ancestors.filter(({ state }) => state === "undecided");
  return {
    generations: done.map((generation) => resultOf(loop, generation)),
    promotions: standing
      .flatMap(({ id }) => loop.history.get(id) ?? [])
      .map((generation) => resultOf(loop, generation)),
    simulated: rig.simulated,
    spent: { trials, ...(known && { usd }), interruptedUsd },
    stopped,
    campaign: campaignOf(loop.taskUse.judged(loop.holdout), rig.project.config.gate).summary,
  };
}

export function resultOf(
  { project, promotions }: Lineage,
  { id, repeats, candidate, outcome }: Generation,
): GenerationResult {
  const { home } = project;
  const promotion = promotions.get(repeats ?? id);
  return {
    id,
    decision: outcome?.decision ?? "insufficient_evidence",
    record: generationFiles(home, repeats ?? id).record,
    report: generationFiles(home, id).report,
    trials: outcome?.verdict?.trials ?? 0,
    idea: candidate?.idea,
    reasons: outcome?.reasons ?? [],
    flags: candidate?.flags ?? [],
    verdict: outcome?.verdict,
    ...(promotion && {
      powers: powersOf(promotion.base, promotion.overlay),
      declined: promotion.state === "declined",
      inReview: promotion.inReview,
    }),
  };
}
