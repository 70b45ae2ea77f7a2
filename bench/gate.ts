// Compares the gate with other acceptance rules on simulated corpora.
// Usage: tsx bench/gate.ts [tests for each cell] [--headline]. That flag gives only the first two rows of the first table.

import { parseArgs } from "node:util";
import { seededRandom } from "../src/domain/random.ts";
import { quoteGate } from "../src/gate/quote.ts";
import { evolve, gainsFound, measure, type Name, type Outcomes, perGain, tuned, WORLDS } from "./gate/measure.ts";
import { fixedSample, higherScore, pace, type Rule, sequential } from "./gate/rivals.ts";
import { type Setting, TRAPS, USUAL, worldOf } from "./gate/worlds.ts";
import { markdownTable } from "./markdown.ts";

const { values, positionals } = parseArgs({ options: { headline: { type: "boolean" } }, allowPositionals: true });
const repeats = Number(positionals[0] ?? 1000);
const TOSS_UPS = { mixed: 0.5, spread: 0 };
const [HARD, EASY] = [{ passing: 0.2 }, { passing: 0.8 }];
const SETTINGS: Record<string, Partial<Setting>> = {
  "24 tasks": {},
  "no history": { history: 0 },
  "2 trials of history, on half the tasks": { history: 2, covered: 0.5 },
  "8 workers": { workers: 8 },
  "12 tasks": { tasks: 12 },
  "80 tasks": { tasks: 80 },
  "half toss-ups": TOSS_UPS,
  "half toss-ups, no history": { ...TOSS_UPS, history: 0 },
  hard: HARD,
  "hard, no history": { ...HARD, history: 0 },
  easy: EASY,
  "easy, no history": { ...EASY, history: 0 },
};

const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

function table(head: string[], rows: string[][]): void {
  console.log(`${markdownTable(head, rows)}\n`);
}

const RIVALS = { "fixed sample": fixedSample, PACE: pace, sequential };
const rivalsByCorpus = new Map<string, Rule[]>();

/** The rivals use no history, and their trials do not depend on workers, so such settings share their tuning. */
function rivalsFor(setting: Setting): Outcomes[] {
  const corpus = { ...setting, history: 0, covered: 1, workers: 1 };
  const key = JSON.stringify(corpus);
  const rules = rivalsByCorpus.get(key) ?? Object.values(RIVALS).map((rival) => tuned(rival, corpus, repeats));
  rivalsByCorpus.set(key, rules);
  return rules.map((rule) => measure(rule, { ...setting, history: 0 }, repeats));
}

const contests = Object.entries(SETTINGS)
  .slice(0, values.headline ? 2 : undefined)
  .map(([label, change]) => {
    const setting = { ...USUAL, ...change };
    return { label, setting, ours: measure(evolve, setting, repeats), rivals: rivalsFor(setting) };
  });

console.log(`Trials per true gain (${repeats} tests for each kind of candidate)\n`);
table(
  ["Setting", "evolve", ...Object.keys(RIVALS), "Best rival", "Lead over it in trials", "Lead over it in time"],
  contests.map(({ label, ours, rivals }) => {
    const trials = rivals.map((outcomes) => perGain(outcomes, "trials"));
    const best = trials.indexOf(Math.min(...trials));
    const leads = (["trials", "time"] as const).map(
      (spent) => perGain(rivals[best] as Outcomes, spent) / perGain(ours, spent),
    );
    return [
      label,
      ...[perGain(ours, "trials"), ...trials].map((count) => count.toFixed(0)),
      Object.keys(RIVALS)[best] as string,
      ...leads.map((lead) => `${lead.toFixed(2)}x`),
    ];
  }),
);
if (values.headline) process.exit();

const SHOWN: Name[] = ["30 points", "10 points", "5 points", "30% cheaper"];
console.log("How often evolve promotes\n");
table(
  ["Setting", "Worst useless candidate", "15 points", ...SHOWN],
  contests.map(({ label, ours }) => {
    const worst = Math.max(...Object.keys(TRAPS).map((name) => ours(name as Name).promoted));
    return [label, ...[worst, gainsFound(ours), ...SHOWN.map((name) => ours(name).promoted)].map(percent)];
  }),
);

for (const { label, setting, ours, rivals } of contests.slice(0, 1)) {
  const rules = [ours, ...rivals, measure(higherScore, setting, repeats)];
  console.log(`Promoted / mean trials, ${label}\n`);
  table(
    ["Candidate", "evolve", ...Object.keys(RIVALS), "higher score"],
    (Object.keys(WORLDS) as Name[]).map((name) => [
      name,
      ...rules.map((outcomes) => `${percent(outcomes(name).promoted)} / ${outcomes(name).trials.toFixed(0)}`),
    ]),
  );
}

console.log("How often evolve promotes when trials fault at random\n");
table(
  ["Trials that fault", "15 points", "30 points", "30% cheaper"],
  [0.01, 0.03, 0.1].map((faults) => {
    const ours = measure(evolve, { ...USUAL, faults }, repeats);
    return [faults, gainsFound(ours), ours("30 points").promoted, ours("30% cheaper").promoted].map(percent);
  }),
);

table(
  ["Tasks", "Processor time for a quote"],
  [24, 2000].map((count) => {
    const { tasks } = worldOf(TRAPS["no change"], { ...USUAL, tasks: count }, seededRandom(1));
    const before = process.cpuUsage();
    quoteGate({ tasks, workers: 4, budget: 100 });
    const { user, system } = process.cpuUsage(before);
    return [String(count), `${((user + system) / 1000).toFixed(0)} ms`];
  }),
);
