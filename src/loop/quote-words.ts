import { dollars, duration, plural } from "../domain/words.ts";
import type { Cost, CostRange, RunQuote } from "./quote.ts";

export function describeQuote(quote: RunQuote): string {
  const { tasks, workers, trial, useless, good, generations, run, affordable } = quote;
  const price = trial.usd === undefined ? "an unknown cost" : dollars(trial.usd);
  const basis = trial.measured > 0 ? `the mean of ${plural(trial.measured, "trial")}` : "assumed until one has run";
  const line = (name: string, { typical, high }: CostRange): string =>
    `  ${name}: about ${inWords(typical)} (9 in 10 within ${inWords(high)})`;
  const whole = [
    `For ${generations} generations:`,
    `  if every candidate is useless: about ${inWords(run.useless)}`,
    `  if each gains ${inPoints(good.gain)}: about ${inWords(run.good)}`,
  ];
  return [
    `Quote, on ${tasks.holdout} held-out and ${tasks.train} train tasks with ${plural(workers, "worker")}, at ${price} and ${duration(trial.seconds)} a trial (${basis}).`,
    "For one generation:",
    line("a useless candidate", useless),
    line(`a gain of ${inPoints(good.gain)}`, good),
    ...(generations > 1 ? whole : []),
    `The budget pays for ${plural(affordable, "trial")} (${limitInWords(quote.limit)}). ${reachOf(quote)}`,
  ].join("\n");
}

const RESUMES = "An unfinished test resumes in the next run.";

function reachOf({ affordable, fewestTrials, detectableGain, generations, run }: RunQuote): string {
  if (affordable < fewestTrials)
    return `That is too small for a verdict: a promotion takes at least ${plural(fewestTrials, "trial")}. ${RESUMES}`;
  if (!detectableGain) return `That is too small for a verdict on all but the largest gains. ${RESUMES}`;
  const gain = `The smallest gain that it is likely to find is ${inPoints(detectableGain)}`;
  const short = generations > 1 && affordable < Math.max(run.useless.trials, run.good.trials);
  return short ? `${gain}, in one generation: it may not last for ${generations}. ${RESUMES}` : `${gain}.`;
}

function limitInWords({ key, left }: RunQuote["limit"]): string {
  if (key === "trials") return "budget.trials";
  if (key === "monthlyUsd") return `${dollars(left)} left of budget.monthlyUsd`;
  return key === "usd" ? dollars(left) : `${duration(left * 3600)} of budget.hours`;
}

const inPoints = (gain: number): string => `${Math.round(100 * gain)} points`;

const inWords = ({ trials, usd, hours }: Cost): string =>
  [plural(trials, "trial"), ...(usd === undefined ? [] : [dollars(usd)]), duration(hours * 3600)].join(", ");
