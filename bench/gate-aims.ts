// Measures the gate with a declared aim. Usage: tsx bench/gate-aims.ts [tests for each cell]

import { evolveWith, measure, type Name } from "./gate/measure.ts";
import { type Setting, USUAL } from "./gate/worlds.ts";
import { markdownTable } from "./markdown.ts";

type Column = [label: string, terms: Parameters<typeof evolveWith>[0], setting?: Setting];

const repeats = Number(process.argv[2] ?? 1000);
const ALL_PASS = { ...USUAL, mixed: 0, passing: 1 };

function table(names: Name[], columns: Column[]): void {
  const measured = columns.map(([, terms, setting = USUAL]) => measure(evolveWith(terms), setting, repeats));
  const rows = names.map((name) => [
    name,
    ...measured.map((of) => `${(100 * of(name).promoted).toFixed(1)}% / ${of(name).trials.toFixed(0)}`),
  ]);
  console.log(`${markdownTable(["Candidate", ...columns.map(([label]) => label)], rows)}\n`);
}

table(
  [
    "30% cheaper",
    "no change",
    "30% cheaper, 10 points worse",
    "often cheaper, but not on average",
    "cheaper but for 1 trial in 30",
  ],
  [
    ["No aim", {}],
    ["Cost", { aim: "cost" }],
    ["No aim, tasks pass 98%", {}, ALL_PASS],
    ["Cost, tasks pass 98%", { aim: "cost" }, ALL_PASS],
  ],
);

table(
  ["10 points", "15 points, on a few tasks", "no change", "no change, stale history"],
  [
    ["No aim", { policy: { targetGain: 0.1 } }],
    ["Quality", { aim: "quality", policy: { targetGain: 0.1 } }],
    ["Quality, `alpha` 0.005", { aim: "quality", policy: { targetGain: 0.1, alpha: 0.005 } }],
  ],
);
