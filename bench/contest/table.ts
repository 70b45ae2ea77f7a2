import { mean, sum } from "simple-statistics";
import type { Call } from "./proxy.ts";

export interface Result {
  tool: string;
  corpus: string;
  seed: number;
  allowance: number;
  calls: Call[];
  /** The start text, then each text that the tool adopted, with the calls made by then and its sealed score. */
  texts: { after: number; sealed: number }[];
}

const COLUMNS: Record<string, (runs: Result[]) => string | number> = {
  Start: (runs) => Math.round(100 * mean(runs.map(startOf))),
  Gain: (runs) => points(mean(runs.map(gainOf))),
  "By seed": (runs) => runs.map((run) => points(gainOf(run))).join(", "),
  "At half": (runs) => points(mean(runs.map(halfOf).map(gainOf))),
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

export const markdownTable = (header: string[], rows: (string | number)[][]): string =>
  [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

/** The run as it stood when half of its allowance was spent. */
const halfOf = (run: Result): Result => ({
  ...run,
  texts: run.texts.filter(({ after }) => after <= run.allowance / 2),
});
const startOf = ({ texts }: Result): number => texts[0]?.sealed ?? 0;
const gainOf = (run: Result): number => (run.texts.at(-1)?.sealed ?? 0) - startOf(run);
const stepsOf = ({ texts }: Result): number[] =>
  texts.slice(1).map(({ sealed }, before) => sealed - (texts[before]?.sealed ?? 0));
const points = (share: number): string => Math.round(100 * share).toLocaleString("en", { signDisplay: "exceptZero" });
