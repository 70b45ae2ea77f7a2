import { dollars, duration, plural } from "../domain/words.ts";
import type { Cost, CostRange, RunQuote } from "./quote.ts";

export function describeQuote(quote: RunQuote): string {
  const { tasks, workers, trial, sample, edit, useless, good, generations, run, affordable } = quote;
  const price = trial.usd === undefined ? "an unknown cost" : dollars(trial.usd);
  const basis = trial.measured > 0 ? `the mean of ${plural(trial.measured, "trial")}` : "assumed until one has run";
  const line = (name: string, { typical, high }: CostRange): string =>
    `  ${name}: about ${inWords(typical)} (9 in 10 within ${inWords(high)})`;
  return [
    `Quote, on ${tasks.holdout} held-out and ${tasks.train} train tasks with ${plural(workers, "worker")}, at ${price} and ${duration(trial.seconds)} a trial (${basis}).`,
    sample.trials > 0 && `  a first run of the train tasks: ${inWords(sample)}`,
    edit && line("an edit and its screen", edit),
    line("a test of a useless candidate", useless),
    line(`a test of a gain of ${inPoints(good.gain)}`, good),
    edit &&
      `Most generations have no test. For ${plural(generations, "generation")}: about ${inWords(run.untested)}. With a test: about ${inWords(run.tested)}.`,
    `The budget pays for ${plural(affordable, "trial")} (${limitInWords(quote.limit)}). ${reachOf(quote)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

const RESUMES = "Unfinished work resumes in the next run.";

function reachOf({ affordable, fewestTrials, detectableGain, run }: RunQuote): string {
  if (affordable < fewestTrials)
    return `That is too small for a verdict in one run: a promotion takes at least ${plural(fewestTrials, "trial")}. ${RESUMES}`;
  if (!detectableGain) return `That is too small for a verdict in one run on all but the largest gains. ${RESUMES}`;
  const gain = `The smallest gain that one run's test is likely to find is ${inPoints(detectableGain)}.`;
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
