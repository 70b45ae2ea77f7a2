import { isScored } from "../../domain/trial.ts";
import { plural, points } from "../../domain/words.ts";
import { intervalRows } from "../../report/page/chart.ts";
import {
  type Content,
  diffView,
  documentOf,
  fact,
  firstScreen,
  html,
  list,
  note,
  table,
} from "../../report/page/html.ts";
import { sideBySide } from "../../report/page/transcript.ts";
import { type Embedding, type ShownPair, type ShownTrials, trialSections } from "../../report/page/trials.ts";
import { dayOf, describeSpent, percent, SIMULATED } from "../../report/words.ts";
import type { BenchResult } from "../result.ts";
import { failureRows } from "./failures.ts";
import { notesOf } from "./notes.ts";
import { type Section, sectionsOf } from "./sections.ts";

const MOST_ROWS = 1000;
const MOST_DIFF_CHARACTERS = 600_000;

/** The report.html of a bench, a comparison or an ablation. */
export async function benchPage(result: BenchResult, embedding: Embedding): Promise<string> {
  const { id, kind, createdAt, decision, exitCode, summary, warnings, simulated, spent } = result;
  const notes = notesOf({ ...result, warnings: [], simulated: false });
  const top = firstScreen({
    tone: exitCode === 0 ? "good" : decision === "regression" ? "bad" : "unsure",
    sentence: summary,
    warnings: [...(simulated ? [SIMULATED] : []), ...warnings],
    change: [changesOf(result), html`<h2>Why</h2>`, list(notes)],
    facts: [gainsOf(result), fact("Cost of its trials", describeSpent(spent)), armsOf(result)],
  });
  return documentOf({
    title: `${kind} ${id}, ${dayOf(createdAt)}`,
    top,
    sections: [
      { id: "measures", title: "Measures", body: sectionsOf(result).map(tableOf) },
      { id: "failures", title: "Example failures", body: await examplesOf(result, embedding) },
      ...(await trialSections(trialsOf(result), embedding)),
    ],
  });
}

function changesOf({ arms }: BenchResult): Content {
  const changed = arms.flatMap(({ name, diff }) => (diff ? [{ name, diff }] : []));
  const views = changed.map(
    ({ name, diff }, at) => html`<details ${at === 0 && "open"}><summary>${name}, against ${arms[0]?.name}</summary>
      ${diffView(`The change in ${name}`, diff, Math.floor(MOST_DIFF_CHARACTERS / changed.length))}</details>`,
  );
  return changed.length > 0 && html`<h2>The change</h2>${views}`;
}

function gainsOf({ cells, arms, alpha }: BenchResult): Content {
  const rows = cells
    .filter(({ scope, metric, against }) => scope.kind === "corpus" && metric === "score" && against === arms[0]?.name)
    .map(({ arm, difference, widened }) => ({ label: arm, gain: widened ?? difference }))
    .sort((a, b) => b.gain.estimate - a.gain.estimate);
  const candidates = rows.filter(({ label }) => arms.find(({ name }) => name === label)?.role === "candidate");
  const only = candidates.length === 1 && candidates[0];
  if (rows.length === 0) return fact("Gain", "Not measured");
  return fact(`Gain over ${arms[0]?.name}`, only && `${points(only.gain.estimate)} points`, [
    intervalRows(rows),
    note(`${percent(1 - alpha)} intervals, for these tasks. Other work may gain more or less.`),
  ]);
}

function armsOf({ arms }: BenchResult): Content {
  const lines = arms.map(({ name, role, agent }) => `${name} (${role}): ${agent.models.join(", ")} in ${agent.kind}`);
  return fact("Arms", false, list(lines));
}

function tableOf({ title, head, rows, anchors }: Section): Content {
  const body = rows.slice(0, MOST_ROWS).map((row, at) => {
    const last = anchors?.[at] ? html`<a href="#${anchors[at]}">${row.at(-1)}</a>` : row.at(-1);
    return html`<tr>${[...row.slice(0, -1), last].map((cell) => html`<td>${cell}</td>`)}</tr>`;
  });
  const more = rows.length > MOST_ROWS && note(`And ${plural(rows.length - MOST_ROWS, "row")} in result.json.`);
  return html`<h3>${title}</h3>${table(title, head, body)}${more}`;
}

async function examplesOf(result: BenchResult, { blobs }: Embedding): Promise<Content> {
  const scored = result.trials.filter(isScored);
  const views: Content[] = [];
  for (const {
    what,
    example: { arm, example },
    anchor,
  } of failureRows(result)) {
    const trial = anchor && scored.find(({ id }) => id === example.trial);
    if (!trial) continue;
    views.push(html`<h3 id="${anchor}" tabindex="-1">${example.task}: ${what}</h3>
      ${await sideBySide({ trial: { ...trial, arm } }, blobs)}`);
  }
  return views.length > 0 && views;
}

function trialsOf({ id, arms, blocks, trials }: BenchResult): ShownTrials {
  const [baseline = "", ...columns] = arms.map(({ name }) => name);
  const scored = new Map(trials.filter(isScored).map((trial) => [trial.id, trial]));
  const pairs = blocks.flatMap(({ run, trials: ids }) => {
    // A comparison gives its arms other names than their trials ran under.
    const [base, ...others] = [baseline, ...columns].map((arm) => {
      const trial = scored.get(ids[arm] ?? "");
      return trial && { ...trial, arm };
    });
    return others.flatMap((trial): ShownPair[] =>
      trial ? [{ label: `Run ${run}`, column: trial.arm, base, trial }] : [],
    );
  });
  return { baseline, columns, pairs, notes: [], command: `evolve report --bench ${id}` };
}
