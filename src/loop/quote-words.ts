import { dollars, duration, plural } from "../domain/words.ts";
import type { Cost, CostRange, RunQuote } from "./quote.ts";

export function describeQuote(quote: RunQuote): string {
  const { tasks, workers, trial, sample, edit, useless, good, generations, run, affordable } = quote;
  const price = trial.usd === undefined ? "an unknown amount" : dollars(trial.usd);
  const basis = trial.measured > 0 ? `the mean of ${plural(trial.measured, "trial")}` : "a guess until one has run";
  const line = (name: string, { typical, high }: CostRange): string =>
    `  ${name}: about ${inWords(typical)} (1 in 10 exceeds ${inWords(high)})`;
  return [
    `Cost estimate for ${tasks.holdout} held-out and ${tasks.train} train tasks, with ${plural(workers, "worker")}.`,
    `One trial costs ${price} and takes ${duration(trial.seconds)} (${basis}).`,
    sample.trials > 0 && `  Running the train tasks for the first time: ${inWords(sample)}`,
    edit && line("Writing one edit and trying it on train tasks", edit),
    line("Testing a change that does not help", useless),
    line(`Testing a change that gains ${inPoints(good.gain)}`, good),
    edit &&
      `A run of ${plural(generations, "generation")} takes about ${inWords(run.untested)}. If it includes a test: about ${inWords(run.tested)}. Most generations have none.`,
    `The budget pays for ${plural(affordable, "trial")} (${limitInWords(quote.limit)}). ${reachOf(quote)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

const RESUMES = "Unfinished work resumes in the next run.";

function reachOf({ affordable, fewestTrials, detectableGain, run }: RunQuote): string {
  if (affordable < fewestTrials)
    return `That is too small for a verdict in one run: a promotion takes at least ${plural(fewestTrials, "trial")}. ${RESUMES}`;
  if (!detectableGain) return `That is too small for a verdict in one run, unless the gain is very large. ${RESUMES}`;
  const gain = `One run is likely to detect a gain of ${inPoints(detectableGain)} or more.`;
  return affordable < run.tested.trials ? `${gain} ${RESUMES}` : gain;
}

function limitInWords({ key, left }: RunQuote["limit"]): string {
  if (key === "trials") return "budget.trials";
  if (key === "monthlyUsd") return `${dollars(left)} left of budget.monthlyUsd`;
  return key === "usd" ? dollars(left) : `${duration(left * 3600)} of budget.hours`;
}

const inPoints = (gain: number): string => `${Math.round(100 * gain)} points`;

const inWords = ({ trials, usd, hours }: Cost): string =>
  [plural(trials, "trial"), ...(usd === undefined ? [] : [dollars(usd)]), duration(hours * 3600)].join(", ");
