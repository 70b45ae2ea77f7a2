import { mean } from "simple-statistics";
import type { ScoredTrial } from "../../domain/trial.ts";
import { plural, points } from "../../domain/words.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { groupBy, type Pair, resultOf, SIGNS } from "./pair.ts";
import { filter, note, table } from "./parts.ts";
import type { Trials } from "./trials.ts";

type Anchors = Map<Pair, string>;

/** A row for each task and a column for each arm. `anchors` has the pairs whose transcripts the page holds. */
export function gridOf({ baseline, columns, pairs }: Trials, anchors: Anchors): Markup {
  const rows = [...groupBy(pairs, ({ trial }) => trial.task)]
    .map(([task, own]) => ({ task, own, rank: rankOf(own) }))
    .sort((a, b) => a.rank - b.rank || a.task.localeCompare(b.task));
  const body = rows.map(({ task, own }) => {
    const byColumn = groupBy(own, ({ column }) => column);
    return html`<tr class="${own.some(differs) ? "" : "dull"}"><th scope="row">${task}</th>
      <td>${scoreOf([...new Set(own.flatMap(({ base }) => base ?? []))])}</td>
      ${columns.map((column) => html`<td>${cellOf(byColumn.get(column) ?? [], anchors)}</td>`)}</tr>`;
  });
  const legend = `Mean scores, with the largest losses first. Each mark is a pair: ${SIGNS.won} won, ${SIGNS.lost} lost, ${SIGNS.tied} tied.`;
  return html`${note(`${legend} One task's few pairs prove little on their own.`)}
    ${pairs.some(differs) && filter("Only tasks where the arms differ")}
    ${table("Scores by task and arm", ["task", baseline, ...columns], body)}`;
}

const differs = (pair: Pair): boolean => ["won", "lost"].includes(resultOf(pair));

const differencesIn = (pairs: Pair[]): number[] =>
  pairs.flatMap(({ base, trial }) => (base ? trial.outcome.score - base.outcome.score : []));

/** Losses, the largest first; gains, the largest first; ties; and tasks that have no pair. */
function rankOf(pairs: Pair[]): number {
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

function cellOf(pairs: Pair[], anchors: Anchors): Content {
  const differences = differencesIn(pairs);
  const gain = differences.length > 0 ? mean(differences) : 0;
  const held = pairs.filter((pair) => anchors.has(pair));
  const rest = [
    ...groupBy(
      pairs.filter((pair) => !anchors.has(pair)),
      resultOf,
    ),
  ].map(([result, { length }]) => `${length} ${result}`);
  return html`<div class="cell">${scoreOf(pairs.map(({ trial }) => trial))}
    ${differences.length > 0 && html`<b class="gain ${gain < 0 ? "lost" : "won"}">${gain !== 0 && points(gain)}</b>`}
    <span class="marks">${held.map((pair) => markOf(pair, anchors))}
    ${rest.length > 0 && html`<small>${held.length > 0 && "and "}${rest.join(", ")}</small>`}</span></div>`;
}

function markOf(pair: Pair, anchors: Anchors): Markup {
  const result = resultOf(pair);
  const name = `${pair.label}: ${result}`;
  return html`<a class="mark ${result}" href="#${anchors.get(pair)}" title="${name}" aria-label="${name}">${SIGNS[result]}</a>`;
}
