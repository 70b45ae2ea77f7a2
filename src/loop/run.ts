import { digestOfJson } from "../domain/digest.ts";
import type { StagedEdit } from "../domain/edit.ts";
import type { Decision, Generation } from "../domain/generation.ts";
import { powersOf } from "../domain/powers.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Verdict } from "../domain/verdict.ts";
import { campaignOf, nextAlpha } from "../gate/campaign.ts";
import { type Lineage, pathAfter } from "../promotion/lineage.ts";
import { type Ending, endingOf, wordsFor } from "../report/ending.ts";
import { type TrialOptions, withServices } from "../runner/services.ts";
import { generationFiles, markDropped } from "../store/generations.ts";
import type { JobLog } from "../store/job-log.ts";
import { prune } from "../store/retention.ts";
import { type RunState, withRun } from "../store/run.ts";
import { unfinishedGeneration, withGeneration } from "./begin.ts";
import { type RunContext, readDecisions, readRunInputs } from "./context.ts";
import { currentSetupOf } from "./current-setup.ts";
import { runGeneration } from "./generation.ts";
import type { Offer } from "./handwritten.ts";
import { readOverlayFolder, vetOverlayFolder } from "./handwritten.ts";
import { applicableIn } from "./precedent.ts";
import { preflight } from "./preflight.ts";
import { quoteRun, recentTrials } from "./quote.ts";
import { describeQuote } from "./quote-words.ts";
import { reportGeneration, updateReports } from "./report.ts";
import { lastProven, stagedOn } from "./staged.ts";
import { trainingOn, whyIdle } from "./training.ts";

export interface LoopOptions extends TrialOptions {
  /** Default: 1. */
  generations?: number;
  /** A folder with a hand-written candidate, which takes the place of the first proposal. */
  overlay?: string;
  /** Use the tasks marked `expensive` too. */
  expensive?: boolean;
  /** Later runs follow, so staged edits wait until they are well worth a test. */
  scheduled?: boolean;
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
  /** What its proposer was asked for. */
  aim?: Ending["aim"];
  /** What its proposer wrote, and what the screen made of it. */
  edit?: Generation["edit"];
  /** The candidate that was tested. */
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
  /** The edits that the screen has kept and that no test has proven yet, oldest first. */
  staged: StagedEdit[];
  /** Why the run ended early with nothing more to learn, if it did. */
  idle?: string;
  /** The cap that ended the run early, if one did. */
  stopped?: string;
  campaign?: string;
}

/** Runs generations until there have been enough, or the budget is spent. After a crash, the same call resumes. */
export async function runLoop(project: Project, host: Host, options: LoopOptions = {}): Promise<LoopResult> {
  const { config } = project;
  const count = options.generations ?? 1;
  const proposes = count > 1 || !options.overlay;
  const offered = options.overlay ? await readOverlayFolder(options.overlay) : undefined;
  const request = digestOfJson({ count, edits: offered?.edits, ...(project.only && { only: project.only.skill }) });
  return withRun(project.home, { command: "run", request }, async (run) => {
    const inputs = await readRunInputs(project, host, { needsTrain: proposes, expensive: options.expensive });
    const rules = { incumbent: inputs.tree, limits: config.overlay, tasks: inputs.corpus, redact: host.redact };
    // Once it has been judged, it may well have been applied too.
    const judged = inputs.history.get(run.facts.generations[0] ?? "")?.outcome?.closed;
    const handwritten = offered && !judged ? await vetOverlayFolder(offered, rules) : undefined;
    const agents = [config.agent, ...(proposes && config.proposer ? [config.proposer] : [])];
    const tasks = [...inputs.train, ...inputs.holdout];

    return withServices(project, host, { ...options, run: run.facts.id, agents, tasks }, async (services) => {
      if (run.facts.generations.length > 0)
        services.onEvent({ type: "note", text: "Resuming the run that was interrupted." });
      await preflight(services, inputs, {
        proposes,
        handwritten: Boolean(offered),
        overlay: handwritten?.overlay,
        signal: options.signal,
      });
      const trials = await recentTrials(services, inputs.tree.targets, proposes);
      const { monthUsd } = services.ledger.spent();
      const terms = { workers: services.runner.slots, budget: services.budget, monthUsd, generations: count, proposes };
      services.onEvent({ type: "note", text: describeQuote(await quoteRun(config, inputs, trials, terms)) });
      const loop = { ...inputs, services, current: currentSetupOf(services, inputs.corpus) };
      const result = await runGenerations(loop, run, { count, byHand: !options.scheduled, handwritten });
      await options.beforeEnd?.(result);
      await prune(project, [...loop.history.values()]);
      return result;
    });
  });
}

async function runGenerations(
  loop: RunContext,
  run: JobLog<RunState>,
  { count, byHand, handwritten }: { count: number; byHand: boolean; handwritten?: Offer },
): Promise<LoopResult> {
  const { services, history } = loop;
  const done = run.facts.generations.flatMap((id) => history.get(id) ?? []).filter(({ outcome }) => outcome?.closed);
  // A kill may have come between a verdict and its report.
  for (const generation of done.slice(-1)) await reportGeneration(services, generation);
  // Edits that were proven and await review are not proposed and tested again.
  const proven = handwritten ? undefined : lastProven(await applicableIn(loop, loop.current), loop.project);

  let [stopped, idle]: (string | undefined)[] = [];
  while (done.length < count && !stopped) {
    const offer = done.length === 0 ? handwritten : undefined;
    const unfinished = await unfinishedGeneration(loop, pathAfter(done.at(-1), loop), offer);
    const start = pathAfter(done.at(-1) ?? proven, loop);
    const training = unfinished || offer ? undefined : await trainingOn(loop, start);
    // An edit that a person has copied in is theirs, and must not come back if they take it out again.
    for (const { id, why } of training?.staged.gone ?? [])
      if (why === "written by hand") await markDropped(loop.project.home, id);
    idle = training && whyIdle(training, byHand);
    // Nothing is spent on an edit that could never be tested.
    if (!unfinished && !nextAlpha(loop.taskUse.useOf(loop.holdout).risk, loop.project.config.gate)) {
      idle =
        "No further change can be tested, because the held-out tasks have used up gate.lifetimeAlpha. Add new ones.";
    }
    if (idle) break;
    const generation = await withGeneration(loop, { unfinished, start, isProposed: !offer }, async (open) => {
      await run.note({ generations: [...done, open.log.facts].map(({ id }) => id) });
      return runGeneration(loop, open, { offer, byHand, isLast: done.length + 1 === count });
    });
    const { id } = generation;
    await readDecisions(loop);
    if ("objection" in generation) {
      services.onEvent({ type: "note", text: `Generation ${id} is left untested. ${generation.objection}` });
      continue;
    }
    done.push(generation);
    await reportGeneration(services, generation);
    const { label, why = generation.outcome?.reasons[0] } = wordsFor(endingOf(generation));
    services.onEvent({ type: "note", text: `Generation ${id}: ${label.toLowerCase()}. ${why}` });
    if (done.length < count || !generation.outcome?.closed) stopped = services.runner.shortfall(2);
  }
  // A promotion may have been merged, or have expired, since the last run.
  if (done.length === 0) await updateReports(loop.project, services.host);
  const { trials, usd, interruptedUsd } = services.ledger.spent();
  const known = usd > 0 || trials === 0 || done.some(({ outcome }) => outcome?.spent.usd !== undefined);
  const end = pathAfter(done.at(-1) ?? proven, loop);
  const standing = end.ancestors.filter(({ state }) => state === "undecided");
  return {
    generations: done.map((generation) => resultOf(loop, generation)),
    promotions: standing
      .flatMap(({ id }) => loop.history.get(id) ?? [])
      .map((generation) => resultOf(loop, generation)),
    simulated: services.simulated,
    spent: { trials, ...(known && { usd }), interruptedUsd },
    staged: (await stagedOn(loop, end)).edits,
    stopped,
    idle,
    campaign: campaignOf(loop.taskUse.useOf(loop.holdout), services.project.config.gate).summary,
  };
}

export function resultOf(
  { project, promotions }: Lineage,
  { id, repeats, train, edit, candidate, outcome }: Generation,
): GenerationResult {
  const { home } = project;
  const promotion = promotions.get(repeats ?? id);
  return {
    id,
    decision: outcome?.decision ?? "insufficient_evidence",
    record: generationFiles(home, repeats ?? id).record,
    report: generationFiles(home, id).report,
    trials: outcome?.verdict?.trials ?? 0,
    aim: train?.goal?.aim,
    edit,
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
