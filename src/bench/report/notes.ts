import { labelOf } from "../../domain/bench.ts";
import { isScored } from "../../domain/trial.ts";
import { dollars, plural } from "../../domain/words.ts";
import { describeCheckout } from "../checkout.ts";
import { type BenchResult, wholeCells } from "../result.ts";
import { bestFirst, describeMargin } from "../verdict.ts";
import { describeFaults } from "./failures.ts";

/** The sentences that go with the summary: the other reasons, what limits the figures, warnings, and what was run. */
export function notesOf(result: BenchResult): string[] {
  const { kind, decision, verdicts, cells, summary, stopped, simulated, warnings } = result;
  const isAblation = kind === "ablate" && decision !== "unmeasured";
  const shown = isAblation ? verdicts.filter(({ untested }) => untested) : bestFirst(verdicts, cells);
  return [
    ...new Set(shown.flatMap(({ reasons }) => reasons).filter((reason) => !summary.includes(reason))),
    ...(isAblation ? [deadWeightNote(result)] : [...gainNotes(result), ...uncountedLosses(result)]),
    stopped && `It was cut short: ${stopped}. The same command resumes it.`,
    ...cutNotes(result),
    describeFaults(result),
    ...warnings,
    simulated && "The model was simulated.",
    ...originOf(result),
  ].filter((note) => typeof note === "string");
}

/** The ways in which a proven gain can look larger than it is. */
function gainNotes({ verdicts, tasks, arms }: BenchResult): (string | false)[] {
  if (!verdicts.some(({ decision }) => decision === "improved")) return [];
  const train = tasks.filter(({ split }) => split === "train").length;
  return [
    verdicts.length > 1 &&
      `Each arm was tested against ${arms[0]?.name}, and not against the other arms. The highest of several scores tends to be too high.`,
    train > 0 &&
      `This includes ${plural(train, "train task")}. Text that was written from train tasks gains more on them than on new work. --split holdout leaves them out.`,
  ];
}

/** An edit that lies past what the agent loads would look harmless, and a section there would look like dead weight. */
function cutNotes({ trials, arms, kind }: BenchResult): Set<string> {
  const shown = trials.filter(({ arm }) => kind !== "ablate" || arm === arms[0]?.name);
  return new Set(
    shown.flatMap(({ arm, cutAt = {} }) =>
      Object.entries(cutAt).map(
        ([path, line]) => `In ${arm}, the agent stopped loading ${path} at line ${line}, so the rest is untested.`,
      ),
    ),
  );
}

const deadWeightNote = ({ verdicts, margin }: BenchResult): string | false =>
  verdicts.some(({ part }) => part === "dead weight") &&
  `Dead weight means that next to no loss was seen without the part. Only ${describeMargin(margin)} is ruled out.`;

function uncountedLosses(result: BenchResult): (string | false)[] {
  const losses = wholeCells(result).filter(({ decision, decides, gap }) => decision === "worse" && !decides && !gap);
  return result.verdicts.map(({ arm }) => {
    const metrics = losses.filter((cell) => cell.arm === arm).map(({ metric }) => labelOf(metric));
    return (
      metrics.length > 0 &&
      `The arm "${arm}" is worse in ${metrics.join(", ")}. Only --fail-on makes the verdict count that.`
    );
  });
}

function originOf({ id, kind, arms, blocks, trials, spent, checkout }: BenchResult): (string | false | undefined)[] {
  if (!id) return [];
  const tasks = plural(new Set(blocks.map(({ task }) => task)).size, "task");
  const isPartial = trials.some((trial) => isScored(trial) && trial.usage.usd === undefined);
  const cost = spent.usd ? ` for ${isPartial ? "at least " : ""}${dollars(spent.usd)}` : "";
  const paid = kind === "compare" ? "" : ` It ran ${plural(spent.trials, "trial")}${cost}.`;
  return [
    `Bench ${id} compares ${plural(blocks.length, "trial")} of each arm, on ${tasks}.${paid}`,
    checkout && `The repository was at ${describeCheckout(checkout)}.`,
    ...arms.map(({ name, checkout }) => checkout && `${name} is from ${describeCheckout(checkout)}.`),
  ];
}
