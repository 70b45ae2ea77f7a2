// Simulates months of nights: evolve beside other tools' rules. Usage: tsx bench/campaign.ts [months for each cell] [row...]

import { mean, sum } from "simple-statistics";
import { seededRandom } from "../src/domain/random.ts";
import { runNights } from "../src/forecast/nights.ts";
import { EDIT_MODELS, meanOneFactor, simulateProject } from "../src/forecast/project.ts";
import { RIVALS, UNTUNED } from "./campaign/rivals.ts";
import { DEFAULTS } from "./campaign-loop.ts";
import { USUAL } from "./gate/worlds.ts";
import { markdownTable } from "./markdown.ts";

const months = Number(process.argv[2] ?? 200);
const asked = process.argv.slice(3);
const USD = 2;
/** The standard deviation of log cost between tasks. */
const PRICE_SPREAD = 0.8;
const WORLDS = {
  Small: { edits: EDIT_MODELS.small, size: 24 },
  Medium: { edits: EDIT_MODELS.medium, size: 24 },
  Large: { edits: EDIT_MODELS.large, size: 24 },
  "Small, 60 tasks": { edits: EDIT_MODELS.small, size: 60 },
  None: { edits: EDIT_MODELS.none, size: 24 },
};

function projectOf({ edits, size }, seed: number) {
  const random = seededRandom(-seed);
  const rate = () =>
    random() < USUAL.mixed ? 0.5 + USUAL.spread * (2 * random() - 1) : random() < USUAL.passing ? 0.98 : 0.02;
  const some = (length: number) =>
    Array.from({ length }, () => ({ rate: rate(), usd: USD * meanOneFactor(PRICE_SPREAD, random) }));
  const tasks = { train: some(size), held: some(size), unseen: some(240) };
  return simulateProject({ tasks, edits, swing: 1, proposalUsd: USD, nights: 30, proposalsANight: 2 }, seed);
}

async function measure(world, loop, seeds: number[]) {
  const outcomes = [];
  for (const seed of seeds) {
    const { lab, outcome, gainOf } = projectOf(world, seed);
    await loop(lab, gainOf);
    outcomes.push(outcome);
  }
  const [usd, points] = [mean(outcomes.map(({ usd }) => usd)), 100 * mean(outcomes.map(({ gain }) => gain))];
  const wrong = mean(outcomes.map(({ falsePromotions }) => Math.min(1, falsePromotions)));
  return { loop, usd, points, wrong, price: points > 0 ? usd / points : Infinity };
}

const seeds = (first: number, length: number) => Array.from({ length }, (_, at) => first + at);
const whole = (value: number) => Math.round(value).toLocaleString("en");
const cellOf = ({ price, usd, points, wrong }, world) =>
  `${world.edits.general ? `$${whole(price)}` : `$${whole(usd)} in all`} (${points.toFixed(1)}; ${(100 * wrong).toFixed(1)}%)`;

const [rows, estimates] = [[], []];
for (const [name, world] of Object.entries(WORLDS)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  const staged = [];
  const evolve = (lab, gainOf) =>
    runNights(lab, {
      ...DEFAULTS,
      onStaged: (text, { gain }) => staged.push({ estimate: gain, truth: gainOf(text) - gainOf(text.slice(0, -1)) }),
    });
  const ours = await measure(world, evolve, seeds(1, months));
  const [cheapest, all] = [[], []];
  for (const loops of Object.values(RIVALS)) {
    // A setting is chosen on other months than it is reported on, since the luckiest of many would look too good.
    const tried = [];
    for (const loop of loops) tried.push(await measure(world, loop, seeds(1 + months, Math.ceil(months / 4))));
    const [best] = tried.sort((a, b) => (world.edits.general ? a.price - b.price : a.usd - b.usd));
    cheapest.push(await measure(world, best.loop, seeds(1, months)));
    all.push(...tried);
  }
  const [most] = all.sort((a, b) => b.points - a.points);
  const cells = [ours, await measure(world, UNTUNED, seeds(1, months)), ...cheapest].map((result) =>
    cellOf(result, world),
  );
  rows.push([
    name,
    ...cells,
    world.edits.general ? cellOf(await measure(world, most.loop, seeds(1, months)), world) : "",
  ]);
  const points = (key: string) => ((100 * sum(staged.map((edit) => edit[key]))) / staged.length).toFixed(1);
  estimates.push([name, (staged.length / months).toFixed(1), points("estimate"), points("truth")]);
}

console.log("Simulated. Dollars a point (points gained; months with a false promotion).\n");
console.log(
  markdownTable(["Edits", "evolve", "GEPA's rule, untuned", ...Object.keys(RIVALS), "The rival that gains most"], rows),
);
console.log(`\n${markdownTable(["Edits", "Staged in a month", "Points estimated for one", "True points"], estimates)}`);
