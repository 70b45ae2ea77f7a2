import { relative } from "node:path";
import { Refusal } from "../domain/errors.ts";
import type { Host } from "../domain/host.ts";
import type { Project } from "../domain/project.ts";
import { describeGain, dollars, plural, shellWord } from "../domain/words.ts";
import type { Recheck } from "../loop/recheck.ts";
import { type GenerationResult, type LoopOptions, type LoopResult, runLoop } from "../loop/run.ts";
import { findConfig } from "../store/project.ts";
import { apply } from "./apply.ts";
import { describeRecheck } from "./recheck.ts";

export interface RunOptions extends LoopOptions {
  /** Apply the run's promotions at its end. A cost win waits for a person, unless configured not to. */
  apply?: boolean;
}

export interface RunResult extends LoopResult {
  /** The generations that were applied. They are no longer among `promotions`. */
  applied: string[];
  /** Why `--apply` wrote nothing. */
  refused?: Pick<Refusal, "code" | "message" | "hint">;
  /** Why a scheduled run spent nothing. */
  waiting?: string;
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

type Applying = Pick<RunResult, "applied" | "refused">;

/** A refusal is part of the result, since the verdicts that were paid for stand all the same. */
async function applyReady(
  project: Project,
  host: Host,
  promotions: GenerationResult[],
  { unsafeNoSandbox }: RunOptions,
): Promise<Applying> {
  const waiting = project.config.promotion.applyCostWins ? -1 : promotions.findIndex(isCostWin);
  const ready = waiting < 0 ? promotions : promotions.slice(0, waiting);
  const last = ready.at(-1);
  try {
    if (last) await apply(project, host, { record: last.record, unsafeNoSandbox });
    return { applied: ready.map(({ id }) => id) };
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
  const command = pending && [...program, "apply", relative(cwd, pending.record), ...flags].map(shellWord).join(" ");
  return [
    ...generations.map(describeGeneration),
    result.recheck && `The agent has changed, so this run was a recheck.\n${describeRecheck(result.recheck)}`,
    result.waiting ??
      `Spent ${plural(spent.trials, "trial")}${cost}${lost}.${simulated ? " The model was simulated." : ""}`,
    stopped && `The run stopped early: ${stopped}. The next run carries on.`,
    campaign,
    shown && `Report: ${relative(cwd, shown.report)}`,
    applied.length > 0 && `Applied generation ${applied.join(" and ")}. \`evolve rollback\` undoes it.`,
    refused && `${refused.message} ${refused.hint}`,
    options.apply &&
      !refused &&
      promotions.some(isCostWin) &&
      "A cost win waits for a person (see promotion.applyCostWins).",
    command && `Review the change (--dry-run shows it), then apply it:\n\n  ${command}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function describeGeneration({ id, decision, trials, idea, reasons, flags, verdict }: GenerationResult): string {
  const gain = verdict?.decision === "promote" ? `, ${describeGain(verdict.gain)}` : "";
  const details = [...(idea ? [idea] : []), ...reasons, ...flags.map((flag) => `For review: ${flag}`)];
  return `${id}  ${decision} after ${plural(trials, "trial")}${gain}\n${details.map((line) => `      ${line}\n`).join("")}`;
}

const isCostWin = ({ verdict }: GenerationResult): boolean =>
  verdict?.decision === "promote" && verdict.ground === "cost";
