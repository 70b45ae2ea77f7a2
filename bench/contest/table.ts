import { mean, sum } from "simple-statistics";
import { markdownTable } from "../markdown.ts";
import type { Call } from "./proxy.ts";

export interface Result {
  tool: string;
  corpus: string;
  seed: number;
  calls: Call[];
  /** The sealed score of the start text, then of each text that the tool adopted. */
  scores: number[];
}

const COLUMNS: Record<string, (runs: Result[]) => string | number> = {
  Start: (runs) => Math.round(100 * mean(runs.map(startOf))),
  Gain: (runs) => points(mean(runs.map(gainOf))),
  "By seed": (runs) => runs.map((run) => points(gainOf(run))).join(", "),
  Adopted: (runs) => runs.flatMap(stepsOf).length,
  Harmful: (runs) => runs.flatMap(stepsOf).filter((step) => step < 0).length,
  Calls: (runs) => Math.round(mean(runs.map(({ calls }) => calls.length))),
  "Proposer calls": (runs) =>
    mean(runs.map(({ calls }) => calls.filter(({ role }) => role === "proposer").length)).toFixed(1),
  "Cut short": (runs) =>
    runs.flatMap(({ calls }) => calls).filter(({ role, cutShort }) => role === "proposer" && cutShort).length,
  Tokens: (runs) =>
    Math.round(sum(runs.flatMap(({ calls }) => calls.map(({ tokens }) => tokens))) / runs.length).toLocaleString("en"),
};

/** One row for each corpus and tool. Adopted and harmful changes are totals, and the rest are means over seeds. */
export function tableOf(results: Result[]): string {
  const nameOf = ({ corpus, tool }: Result): string => `${corpus} | ${tool}`;
  const rows = [...new Set(results.map(nameOf))].map((name) => {
    const runs = results.filter((result) => nameOf(result) === name);
    return [name, ...Object.values(COLUMNS).map((cell) => cell(runs))];
  });
  return markdownTable(["Corpus", "Tool", ...Object.keys(COLUMNS)], rows);
}

const startOf = ({ scores }: Result): number => scores[0] ?? 0;
const gainOf = (run: Result): number => (run.scores.at(-1) ?? 0) - startOf(run);
const stepsOf = ({ scores }: Result): number[] => scores.slice(1).map((score, before) => score - (scores[before] ?? 0));
const points = (share: number): string => Math.round(100 * share).toLocaleString("en", { signDisplay: "exceptZero" });
