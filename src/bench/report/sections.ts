import { describeChange, describeValue, labelOf } from "../../domain/bench.ts";
import type { RuleTally } from "../../domain/house-rules.ts";
import { plural } from "../../domain/words.ts";
import {
  type BenchResult,
  type Cell,
  isClaim,
  type Limit,
  type RuleEffect,
  type SkillUse,
  wholeCells,
} from "../result.ts";
import { withAndWithout } from "../rules.ts";
import { bestFirst } from "../verdict.ts";
import { failureRows, shownDiagnoses } from "./failures.ts";

/** A table as plain text, which each format must escape in its own way. */
export interface Section {
  title: string;
  head: string[];
  rows: string[][];
  /** For each row, the place in report.html that its last cell leads to. */
  anchors?: (string | undefined)[];
  /** It may quote hidden checks, so it stays out of a pull request. */
  isPrivate?: boolean;
  /** Too much for one screen. */
  detail?: boolean;
  /** The screen shows every row. */
  whole?: boolean;
}

/** The tables of a result that have rows, the most important first. */
export function sectionsOf(result: BenchResult): Section[] {
  const main = result.kind === "ablate" ? [parts(result)] : [corpus(result)];
  const rest = [gaps, limits, failures, ruleFindings, rules, findings, scorecard, skills, totals].map((section) =>
    section(result),
  );
  return [...main, ...rest].filter(({ rows }) => rows.length > 0);
}

export function describeDecision({ decision, runsNeeded, gap }: Cell): string {
  if (gap) return `${gap} gap`;
  if (!runsNeeded) return decision;
  return `${decision}: needs ${runsNeeded > 999 ? "over 999" : runsNeeded} runs`;
}

export const describeScope = ({ scope }: Pick<Cell, "scope">): string =>
  scope.kind === "corpus" ? "all tasks" : `${scope.kind === "task" ? "task" : "tag"} ${scope.name}`;

const figuresOf = (cell: Cell): string[] => [
  describeValue(cell.metric, cell.means.against),
  describeValue(cell.metric, cell.means.arm),
  describeChange(cell),
];

function corpus(result: BenchResult): Section {
  const { arms, alpha } = result;
  const roles = new Map(arms.map(({ name, role }) => [name, role]));
  const ranked = bestFirst(result.verdicts, result.cells).map(({ arm }) => arm);
  const placeOf = ({ arm }: Cell): number => (ranked.includes(arm) ? ranked.indexOf(arm) : ranked.length);
  const cells = wholeCells(result)
    .filter(({ against }) => against === arms[0]?.name)
    .filter((cell) => cell.decides || (roles.get(cell.arm) === "control" ? isClaim(cell) : cell.decision !== "same"))
    .sort(
      (a, b) =>
        Number(b.decides) - Number(a.decides) || placeOf(a) - placeOf(b) || Number(isClaim(b)) - Number(isClaim(a)),
    );
  const floors = cells.some(({ floor }) => floor !== undefined);
  const floorOf = ({ floor, metric }: Cell): string =>
    floor === undefined ? "" : `±${metric === "score" ? (100 * floor).toFixed(0) : describeValue(metric, floor)}`;
  const change = `change (${Number((100 * (1 - alpha)).toFixed(1))}% interval)`;
  return {
    title: `All tasks, against ${arms[0]?.name}`,
    head: ["arm", "mean of a trial", "baseline", "this arm", change, ...(floors ? ["noise"] : []), "decision"],
    rows: cells.map((cell) => [
      ...[cell.arm, labelOf(cell.metric), ...figuresOf(cell)],
      ...(floors ? [floorOf(cell)] : []),
      roles.get(cell.arm) === "control" && !isClaim(cell) ? "agrees" : describeDecision(cell),
    ]),
  };
}

function parts(result: BenchResult): Section {
  const cells = wholeCells(result);
  const rows = result.verdicts.map(({ arm, part = "", runsNeeded }) => {
    const changes = ["score", "usd"].map((name) => cells.find((cell) => cell.arm === arm && cell.metric === name));
    const finding = part === "unclear" && runsNeeded ? `${part}: needs ${runsNeeded} runs` : part;
    return [arm, ...changes.map((cell) => (cell ? describeChange(cell) : "unknown")), finding];
  });
  return {
    title: "The incumbent with one part left out",
    head: ["arm", "change in score", "change in dollars a trial", "the part is"],
    rows,
  };
}

const cellTable = (title: string, cells: Cell[]): Section => ({
  title,
  head: ["arm", "where", "metric", "from", "to", "change", "decision"],
  rows: cells.map((cell) => [
    ...[cell.arm, describeScope(cell), labelOf(cell.metric)],
    ...[...figuresOf(cell), describeDecision(cell)],
  ]),
});

function gaps({ cells, arms }: BenchResult): Section {
  const behind = cells.filter(({ gap }) => gap).sort((a, b) => Number(b.decides) - Number(a.decides));
  return cellTable(`Behind the reference, ${arms.find(({ role }) => role === "reference")?.name}`, behind);
}

/** Claims first. Then the scores that moved one way throughout, the largest losses first: leads, and no more. */
function findings({ cells, arms }: BenchResult): Section {
  const own = cells.filter(({ scope, against }) => scope.kind !== "corpus" && against === arms[0]?.name);
  const leads = own
    .filter(({ metric, decision }) => metric === "score" && decision === "unconfirmed")
    .filter(({ difference: { low, high } }) => low > 0 || high < 0)
    .sort((a, b) => a.difference.estimate - b.difference.estimate);
  return cellTable("Tags and tasks that moved", [...own.filter(isClaim), ...leads]);
}

const shown = (metric: string, value?: number): string =>
  value === undefined ? "unknown" : describeValue(metric, value);

const boundsTable = (title: string, bounds: (Omit<Limit, "status"> & { status: string })[]): Section => ({
  title,
  head: ["arm", "metric", "mean", "bound", "status"],
  rows: bounds.map(({ metric, ...one }) => [
    one.arm,
    labelOf(metric),
    shown(metric, one.value),
    shown(metric, one.bound),
    one.status,
  ]),
});

const limits = (result: BenchResult): Section => boundsTable("Limits", result.limits);

function scorecard(result: BenchResult): Section {
  const aims = result.scorecard.map((aim) => ({ ...aim, status: aim.met ? "met" : "missed" }));
  return boundsTable("Scorecard (no part of the verdict)", aims);
}

function failures(result: BenchResult): Section {
  const rows = failureRows(result);
  return {
    title: `What went wrong, in ${plural(result.blocks.length, "trial")} of each arm`,
    head: ["a trial can count in several rows", ...shownDiagnoses(result).map(({ arm }) => arm), "example"],
    rows: rows.map(({ what, counts, example: { example } }) => [what, ...counts.map(String), example.task]),
    anchors: rows.map(({ anchor }) => anchor),
    isPrivate: true,
  };
}

/** What to do about each finding, the most pressing first. */
const RULE_ADVICE: Record<RuleEffect["finding"], string> = {
  ignored: "ignored or not stated: add it, reword it, or enforce it with a tool",
  "kept anyway": "kept anyway: its text can probably go",
  needed: "needed: keep its text",
  unclear: "unclear: needs more tasks or runs",
  "never applied": "never applied: no task tests it",
};

const describeKept = ({ kept, applied }: Pick<RuleTally, "kept" | "applied">): string =>
  applied > 0 ? `${kept} of ${applied}` : "no occasion";

const ruleFindings = ({ rules = [], blocks, arms }: BenchResult): Section => ({
  title: `House rules, with and without the instructions of ${withAndWithout(arms)?.[0].name}`,
  head: ["rule", "applied", "kept with", "kept without", "finding"],
  rows: Object.entries(RULE_ADVICE).flatMap(([finding, advice]) =>
    rules
      .filter((rule) => rule.finding === finding)
      .map((rule) => [
        ...[rule.name, `${rule.with.applied + rule.without.applied} of ${plural(2 * blocks.length, "trial")}`],
        ...[describeKept(rule.with), describeKept(rule.without), advice],
      ]),
  ),
  whole: true,
});

function rules({ diagnoses, rules: effects }: BenchResult): Section {
  const rows = diagnoses.flatMap(({ arm, rules = [] }) => rules.map((rule) => [rule.name, arm, describeKept(rule)]));
  return {
    title: "House rules",
    head: ["rule", "arm", "kept"],
    rows: effects && diagnoses.length === 2 ? [] : rows.sort(([a = ""], [b = ""]) => a.localeCompare(b)),
  };
}

function skills(result: BenchResult): Section {
  const share = (some: number, all: number): string => (all > 0 ? `${some} of ${all}` : "-");
  const rowOf = ({ name, loaded, notLoaded, expected }: SkillUse): string[] => [
    name,
    share(loaded.trials, loaded.trials + notLoaded.trials),
    share(loaded.passed, loaded.trials),
    share(notLoaded.passed, notLoaded.trials),
    share(expected.reached, expected.trials) +
      (expected.after === undefined ? "" : `, after ${plural(expected.after, "tool call")}`),
  ];
  return {
    title: "Skills",
    head: ["arm", "skill", "loaded", "passed when loaded", "passed when not", "loaded where expected"],
    rows: shownDiagnoses(result).flatMap((diagnosis) => diagnosis.skills.map((use) => [diagnosis.arm, ...rowOf(use)])),
  };
}

const totals = (result: BenchResult): Section => ({
  title: "Totals by tag",
  head: ["tag", "arm", "trials", "mean score", "dollars in all", "time in all"],
  rows: result.totals
    .filter(({ scope }) => scope.kind === "tag" || scope.kind === "cross")
    .map(({ scope, arm, trials, mean, sum }) => [
      ...[scope.name, arm, String(trials)],
      ...[shown("score", mean.score), shown("usd", sum.usd), shown("seconds", sum.seconds)],
    ]),
  detail: true,
});
