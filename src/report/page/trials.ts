import { mean } from "simple-statistics";
import type { ScoredTrial } from "../../domain/trial.ts";
import { plural, points } from "../../domain/words.ts";
import type { Blobs } from "../../store/blobs.ts";
import { type Content, filter, html, type Markup, note, type Page, stackedTable } from "./html.ts";
import { sideBySide } from "./transcript.ts";

/** A trial beside the baseline's trial of the same task. A scouting trial has none. */
export interface ShownPair {
  /** Its place in the test, such as "Pair 3". */
  label: string;
  /** The column of the grid that `trial` belongs in. */
  column: string;
  base?: ScoredTrial;
  trial: ScoredTrial;
}

export interface ShownTrials {
  baseline: string;
  /** The other columns of the grid. */
  columns: string[];
  pairs: ShownPair[];
  /** Sentences about trials that are in no pair. */
  notes: Content[];
  /** The command that writes this page again. */
  command: string;
}

export interface Embedding {
  blobs: Blobs;
  /** This task's pairs are embedded before any other. */
  task?: string;
}

const MOST_PAIRS = 300;
const MOST_CHARACTERS = 4_000_000;

/** The grid, which counts every pair, and the transcripts of as many pairs as fit. */
export async function trialSections(trials: ShownTrials, { blobs, task }: Embedding): Promise<Page["sections"]> {
  const { pairs, command } = trials;
  if (pairs.length === 0) return [{ id: "tasks", title: "Tasks", body: trials.notes.some(Boolean) && trials.notes }];
  const views: [ShownPair, Markup][] = [];
  let size = 0;
  for (const pair of mostTellingFirst(pairs, task).slice(0, MOST_PAIRS)) {
    const view = await sideBySide(pair, blobs);
    views.push([pair, view]);
    size += view.source.length;
    if (size > MOST_CHARACTERS) break;
  }
  const anchors = new Map(views.map(([pair], at) => [pair, anchorOf(at)]));
  const cut = html`To keep this file small it holds the transcripts of ${views.length} of ${plural(pairs.length, "pair")}.
    <code>${command} --task ID</code> puts one task's first.`;
  const body = [
    note("Pairs whose scores differ come first. Any mark in the grid opens its pair here."),
    views.length < pairs.length && note(cut),
    html`<div class="pairs">${views.map(([pair, view], at) => pairView(pair, view, at, views.length))}</div>`,
  ];
  return [
    { id: "tasks", title: "Tasks", body: [gridOf(trials, anchors), trials.notes] },
    { id: "pairs", title: "Transcripts", body },
  ];
}

const ORDER: PairResult[] = ["lost", "won", "tied", "alone"];

/** Pairs that differ come before ties, and each task gets its turn before any gets a second. */
function mostTellingFirst(pairs: ShownPair[], task?: string): ShownPair[] {
  const groups = [...groupBy(pairs, (pair) => resultOf(pair) + pair.trial.task).values()];
  const ranked = groups.flatMap((group) =>
    group.map((pair, turn) => {
      const result = ORDER.indexOf(resultOf(pair));
      return { pair, turn, result, tier: (pair.trial.task === task ? 0 : 2) + (result < 2 ? 0 : 1) };
    }),
  );
  return ranked.sort((a, b) => a.tier - b.tier || a.turn - b.turn || a.result - b.result).map(({ pair }) => pair);
}

const anchorOf = (at: number): string => `pair-${at + 1}`;

/** The style sheet shows the pair that the address names, or else the first. */
function pairView(pair: ShownPair, view: Markup, at: number, count: number): Markup {
  const result = resultOf(pair);
  const ending = result === "alone" ? "ran alone" : result;
  return html`<article class="pair" id="${anchorOf(at)}" tabindex="-1">
    <div class="pair-head">
      <h3>${pair.trial.task} <span class="result ${result}">${SIGNS[result]} ${pair.trial.arm} ${ending}</span>
        <small>${pair.label}</small></h3>
      <nav aria-label="Pairs"><a rel="next" href="#${anchorOf((at + 1) % count)}">Next</a>
        <a rel="prev" href="#${anchorOf((at + count - 1) % count)}">Previous</a>
        <a href="#tasks">Grid</a><small>${at + 1} of ${count}</small></nav>
    </div>${view}</article>`;
}

type Anchors = Map<ShownPair, string>;

/** A row for each task and a column for each arm. `anchors` has the pairs whose transcripts the page holds. */
function gridOf({ baseline, columns, pairs }: ShownTrials, anchors: Anchors): Markup {
  const rows = [...groupBy(pairs, ({ trial }) => trial.task)]
    .map(([task, own]) => ({ task, own, rank: rankOf(own) }))
    .sort((a, b) => a.rank - b.rank || a.task.localeCompare(b.task));
  const body = rows.map(({ task, own }) => {
    const byColumn = groupBy(own, ({ column }) => column);
    const bases = [...new Set(own.flatMap(({ base }) => base ?? []))];
    const cells = columns.map((column) => cellOf(byColumn.get(column) ?? [], anchors));
    return { dull: !own.some(differs), cells: [task, scoreOf(bases), ...cells] };
  });
  const legend = `Mean scores, with the largest losses first. Each mark is a pair, and opens its transcripts: ${SIGNS.won} won, ${SIGNS.lost} lost, ${SIGNS.tied} tied.`;
  return html`${note(`${legend} One task's few pairs prove little on their own.`)}
    ${pairs.some(differs) && filter("Only tasks with a win or a loss")}
    ${stackedTable("Scores by task and arm", ["task", baseline, ...columns], body)}`;
}

const differs = (pair: ShownPair): boolean => ["won", "lost"].includes(resultOf(pair));

const differencesIn = (pairs: ShownPair[]): number[] =>
  pairs.flatMap(({ base, trial }) => (base ? trial.outcome.score - base.outcome.score : []));

/** Losses, the largest first; gains, the largest first; ties; and tasks that have no pair. */
function rankOf(pairs: ShownPair[]): number {
  const differences = differencesIn(pairs);
  if (differences.length === 0) return 3;
  const gain = mean(differences);
  return gain < 0 ? gain : 2 - gain;
}

function scoreOf(trials: ScoredTrial[]): Content {
  if (trials.length === 0) return false;
  const score = Math.round(100 * mean(trials.map(({ outcome }) => outcome.score)));
  return html`<span class="score" title="${plural(trials.length, "trial")}"><svg aria-hidden="true"><rect width="${score}%" height="100%"/></svg><span>${score}%</span></span>`;
}

function cellOf(pairs: ShownPair[], anchors: Anchors): Content {
  if (pairs.length === 0) return false;
  const differences = differencesIn(pairs);
  const gain = differences.length > 0 ? mean(differences) : 0;
  const held = pairs.filter((pair) => anchors.has(pair));
  const others = pairs.filter((pair) => !anchors.has(pair));
  const rest = [...groupBy(others, resultOf)].map(([result, { length }]) => `${length} ${result}`);
  return html`<div class="cell">${scoreOf(pairs.map(({ trial }) => trial))}
    ${differences.length > 0 && html`<b class="gain ${gain < 0 ? "lost" : "won"}">${gain !== 0 && points(gain)}</b>`}
    <span class="marks">${held.map((pair) => markOf(pair, anchors))}
    ${rest.length > 0 && html`<small>${held.length > 0 && "and "}${rest.join(", ")}</small>`}</span></div>`;
}

function markOf(pair: ShownPair, anchors: Anchors): Markup {
  const result = resultOf(pair);
  const name = `${pair.label}: ${result}`;
  return html`<a class="mark ${result}" href="#${anchors.get(pair)}" title="${name}" aria-label="${name}">${SIGNS[result]}</a>`;
}

type PairResult = "lost" | "won" | "tied" | "alone";

const SIGNS: Record<PairResult, string> = { lost: "▼", won: "▲", tied: "=", alone: "○" };

function resultOf({ base, trial }: ShownPair): PairResult {
  if (!base) return "alone";
  const difference = trial.outcome.score - base.outcome.score;
  return difference === 0 ? "tied" : difference > 0 ? "won" : "lost";
}

function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return groups;
}
