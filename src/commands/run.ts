import { relative } from "node:path";
import { Refusal } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { describeProof, describeTally } from "../domain/verdict-words.ts";
import { dollars, plural, shellWord } from "../domain/words.ts";
import { describeFate } from "../loop/edit.ts";
import type { Recheck } from "../loop/recheck.ts";
import { type GenerationResult, type LoopOptions, type LoopResult, runLoop } from "../loop/run.ts";
import { wordsFor } from "../report/ending.ts";
import { describeGaps, MOST_NAMED, offerOfSample } from "../report/words.ts";
import { findConfig } from "../store/project.ts";
import { apply, describeChangedSince } from "./apply.ts";

export interface RunOptions extends LoopOptions {
  /** Apply the run's promotions at its end. A change of the agent's powers waits for a person, as by default does a cost win. */
  apply?: boolean;
}

export interface RunResult extends LoopResult {
  /** The generations that were applied. They are no longer among `promotions`. */
  applied: string[];
  /** The files of other skills that changed between the test and the apply. */
  changedSince?: string[];
  /** Why `--apply` wrote nothing. */
  refused?: Pick<Refusal, "code" | "message" | "hint">;
  /** Why a scheduled run spent nothing. */
  waiting?: string;
  /** What came of mining new commits before a scheduled run, if there were any. */
  mined?: string;
  /** What a scheduled run found in place of running the loop. */
  recheck?: Recheck;
}

export async function run(project: Project, host: Host, options: RunOptions = {}): Promise<RunResult> {
  let applying: Applying = { applied: [] };
  const result = await runLoop(project, host, {
    ...options,
    async beforeEnd({ promotions }) {
      if (options.apply) applying = await applyReady(project, host, promotions, options);
    },
  });
  return { ...result, ...applying, promotions: result.promotions.slice(applying.applied.length) };
}

type Applying = Pick<RunResult, "applied" | "changedSince" | "refused">;

/** A refusal is part of the result, since the verdicts that were paid for are still valid. */
async function applyReady(
  project: Project,
  host: Host,
  promotions: GenerationResult[],
  { unsafeNoSandbox }: RunOptions,
): Promise<Applying> {
  const waiting = promotions.findIndex((promotion) => whyItWaits(promotion, project));
  const ready = waiting < 0 ? promotions : promotions.slice(0, waiting);
  const last = ready.at(-1);
  try {
    const done = last && (await apply(project, host, { record: last.record, unsafeNoSandbox, unattended: true }));
    return { applied: ready.map(({ id }) => id), changedSince: done?.changedSince };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { applied: [], refused: { code: error.code, message: error.message, hint: error.hint } };
  }
}

/** Where the reader will type the next command, and how they start evolve there. */
interface Shell {
  cwd: string;
  program: string[];
}

export function describeRun(result: RunResult, project: Project, { cwd, program }: Shell, options: RunOptions): string {
  const { generations, promotions, applied, refused, spent, stopped, simulated, campaign } = result;
  const cost = spent.usd ? `, ${dollars(spent.usd)}` : "";
  const lost = spent.interruptedUsd > 0 ? `, of which ${dollars(spent.interruptedUsd)} on interrupted work` : "";
  const pending = promotions.at(-1);
  const shown = pending ?? generations.at(-1);
  const flags = [
    ...(findConfig(cwd) === project.configFile ? [] : ["--config", project.configFile]),
    ...(options.unsafeNoSandbox ? ["--unsafe-no-sandbox"] : []),
  ];
  const command = (...words: string[]): string => [...program, ...words, ...flags].map(shellWord).join(" ");
  const last = generations.at(-1);
  const promoted = generations.findLast(({ verdict, declined }) => verdict?.decision === "promote" && !declined);
  const next = last && !pending && !stopped && !result.idle && wordsFor(last).next;
  return [
    result.mined,
    ...generations.map(describeGeneration),
    result.recheck && `The agent has changed, so this run was a recheck.\n${describeRecheck(result.recheck)}`,
    result.idle,
    result.waiting ??
      (spent.trials === 0 ? "Nothing was spent." : undefined) ??
      `Spent ${plural(spent.trials, "trial")}${cost}${lost}.${simulated ? " The model was simulated." : ""}`,
    stopped && `The run stopped early: ${stopped}. The next run resumes it.`,
    campaign,
    shown && `Report: ${relative(cwd, shown.report)}`,
    applied.length > 0 && `Applied generation ${applied.join(" and ")}. \`evolve rollback\` undoes it.`,
    describeChangedSince(result.changedSince),
    refused && `${refused.message} ${refused.hint}`,
    options.apply && !refused && promotions[0] && whyItWaits(promotions[0], project),
    next && `Next: ${next}`,
    promoted && `${offerOfSample()}\n\n  ${command("bench", "--generation", promoted.id)}\n`,
    pending &&
      `Review the change (--dry-run shows it), then apply it:\n\n  ${command("apply", relative(cwd, pending.record))}`,
  ]
    .filter(Boolean)
    .join("\n")
    .trimEnd();
}

function describeGeneration(generation: GenerationResult): string {
  const { id, edit, idea, reasons, flags, verdict, declined } = generation;
  const { label, why } = wordsFor(generation);
  const details = [
    ...(edit && !edit.unfinished ? [edit.title] : []),
    ...(edit && idea ? [describeFate(edit)] : []),
    ...(idea && idea !== edit?.title ? [edit ? `Tested: ${idea}` : idea] : []),
    ...reasons.filter((reason) => !verdict || reason !== why),
    ...(verdict?.decision === "promote" ? describeGaps(verdict, MOST_NAMED) : []),
    ...flags.map((flag) => `For review: ${flag}`),
    ...(declined ? ["It has been declined."] : []),
  ];
  const head = label.toLowerCase() + (verdict ? `. ${why}` : "");
  return `${id}  ${head}\n${details.map((line) => `      ${line}\n`).join("")}`;
}

/** Why a promotion is not applied unattended, if it is not. */
function whyItWaits({ powers = [], inReview, verdict }: GenerationResult, { config }: Project): string | undefined {
  if (inReview) return "It was not applied, because it already awaits review on another branch.";
  if (powers.length > 0) return "It was not applied: a change of the agent's powers waits for a person.";
  const isCostWin = verdict?.decision === "promote" && verdict.ground === "cost";
  return isCostWin && !config.promotion.applyCostWins
    ? "It was not applied: a cost win waits for a person (see promotion.applyCostWins)."
    : undefined;
}

const RECHECK_FINDINGS = {
  holds: "still wins against what it replaced.",
  regressed: "now does worse than what it replaced. Revert it with:\n\n  evolve rollback\n",
  unconfirmed: "was shown to be neither better nor worse than what it replaced. `evolve rollback` reverts it.",
};

/** It names no task, so it can go to a webhook or a public log. */
export function describeRecheck({ finding, closed, generations, split, tasks, verdicts, simulated }: Recheck): string {
  const verdict = verdicts.at(-1);
  // A second test runs the other way round.
  const subject = verdicts.length > 1 ? "The text that it replaced" : "The change";
  const trials = verdicts.reduce((sum, verdict) => sum + verdict.trials, 0);
  return [
    `The change of generation ${generations.join(" and ")} ${RECHECK_FINDINGS[finding]}`,
    ...(verdict?.decision === "promote" ? [describeProof(verdict, subject)] : []),
    ...(verdict && verdict.decision !== "promote" ? [`${subject} had ${describeTally(verdict)}.`] : []),
    `That took ${plural(trials, "trial")} on ${plural(tasks, `${split === "sealed" ? "sealed" : "held-out"} task`)}.`,
    ...(closed ? [] : ["The budget ran out first. The next recheck resumes it."]),
    ...(simulated ? ["The model was simulated."] : []),
  ].join("\n");
}
