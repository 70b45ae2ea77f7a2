import { existsSync } from "node:fs";
import { sum } from "simple-statistics";
import { describeScreening } from "../domain/edit.ts";
import type { Generation } from "../domain/generation.ts";
import { clip, describeGain, dollars, plural } from "../domain/words.ts";
import { type Fate, fateOf, type Lineage } from "../promotion/lineage.ts";
import { generationFiles } from "../store/generations.ts";
import { type Axis, axisUpTo, chart, intervalBar, type Point, SHARE_AXIS } from "./page/chart.ts";
import { type Content, documentOf, fact, filter, html, list, type Markup, note, table } from "./page/html.ts";
import { dayOf, FATES, standingOf } from "./words.ts";

/** `hasReport`: there is a report.html to link to. */
type ListedGeneration = Generation & { fate?: Fate; hasReport: boolean };

/** generations/index.html. It is made from each generation.json alone. */
export function lineagePage(lineage: Lineage): Promise<string> {
  const generations = [...lineage.history.values()].map((generation) => {
    const hasReport = existsSync(generationFiles(lineage.project.home, generation.id).report);
    return { ...generation, fate: fateOf(generation, lineage), hasReport };
  });
  const head = ["generation", "started", "decision", "change", "built on", "gain", "trials", "dollars"];
  const any = generations.length > 0;
  const listing = [
    filter("Only promotions"),
    table("All generations", head, rowsOf(generations).reverse()),
    generations.some(({ hasReport }) => !hasReport) &&
      note(html`Where one has no link, <code>evolve report NUMBER</code> writes its report.`),
  ];
  const charts = any && html`<div class="charts">${scoreChart(generations)}${spendChart(generations)}</div>`;
  return documentOf({
    title: "Lineage",
    top: overviewOf(generations),
    sections: [
      { id: "time", title: "Over time", body: charts },
      { id: "generations", title: "Generations", body: any && listing },
    ],
  });
}

const totalOf = (generations: Generation[], key: "usd" | "trials"): number =>
  sum(generations.map(({ outcome, candidate }) => (outcome ?? candidate)?.spent[key] ?? 0));

const isPriced = (generations: Generation[]): boolean => totalOf(generations, "usd") > 0;

function overviewOf(generations: ListedGeneration[]): Markup {
  if (generations.length === 0) return html`<h1 class="neutral">No generation has run yet.</h1>`;
  const having = (wanted: Fate) => generations.filter(({ fate }) => fate === wanted);
  const promotions = generations.filter(({ fate }) => fate).length;
  const pending = having("pending").map((one, at) => [at > 0 && ", ", linkTo(one)]);
  const simulated = generations.filter((generation) => generation.simulated).length;
  return html`<h1 class="${promotions > 0 ? "good" : "neutral"}">
      ${plural(promotions, "promotion")} in ${plural(generations.length, "generation")}.</h1>
    ${simulated > 0 && html`<p class="warning">The model was simulated in ${simulated} of them.</p>`}
    <dl class="facts totals">
      ${fact("Awaiting review", pending.length > 0 ? pending : "None")}
      ${fact("Applied", having("applied").length)}
      ${fact("Trials", totalOf(generations, "trials").toLocaleString("en"))}
      ${fact("Spent", isPriced(generations) ? dollars(totalOf(generations, "usd")) : "Unknown")}
    </dl>`;
}

const linkTo = ({ id, hasReport }: ListedGeneration): Content =>
  hasReport ? html`<a href="${id}/report.html">${id}</a>` : id;

function rowsOf(generations: ListedGeneration[]): Markup[] {
  /** The promotion that last led to each set of targets. */
  const makers = new Map<string | undefined, string>();
  const promotedIn = new Map(
    generations.flatMap(
      ({ id, fate, candidate }) => (fate && candidate?.edits?.map((edit) => [edit.id, id] as const)) || [],
    ),
  );
  return generations.map((generation) => {
    const { id, startedAt, incumbent, candidate, outcome, repeats, simulated, fate } = generation;
    const [parent, gain] = [makers.get(incumbent), outcome?.verdict?.gain];
    if (fate) makers.set(candidate?.targets, id);
    const { label, tone } = standingOf(generation);
    const promotion = !fate && promotedIn.get(id);
    const remarks = [
      promotion && `promoted in ${promotion}`,
      fate && FATES[fate],
      repeats && `repeats ${repeats}`,
      simulated && "simulated",
    ];
    const { trials, usd } = (outcome ?? candidate)?.spent ?? {};
    return html`<tr id="generation-${id}" class="${fate ? "" : "dull"}">
      <th scope="row">${linkTo(generation)}</th><td class="tight">${dayOf(startedAt)}</td>
      <td class="tight"><b class="${tone}">${label}</b>
        <small class="below">${remarks.filter(Boolean).join(", ")}</small></td>
      <td>${changeOf(generation)}</td>
      <td class="tight">${parent && html`<a href="#generation-${parent}">${parent}</a>`}</td>
      <td class="tight">${gain && [intervalBar(gain), html`<small class="below">${describeGain(gain)}</small>`]}</td>
      <td class="tight">${trials}</td><td class="tight">${usd === undefined ? "unknown" : dollars(usd)}</td></tr>`;
  });
}

function changeOf({ candidate, edit }: Generation): Content {
  if (candidate?.edits) return list(candidate.edits.map(({ id, title }) => `${id}: ${clip(title, 300)}`));
  if (candidate) return clip(candidate.idea, 300);
  if (!edit?.screening) return html`<small>no edit</small>`;
  return [clip(edit.title, 300), html`<small class="below">${describeScreening(edit.screening)}</small>`];
}

/** A step for each generation, labelled with dates unless all ran on one day. */
function timeAxis(generations: Generation[]): Axis {
  const days = generations.map(({ startedAt }) => dayOf(startedAt));
  const labels = days[0] === days.at(-1) ? generations.map(({ id }) => id) : days;
  const stride = Math.ceil(generations.length / 5);
  const ticks = [...generations.keys()].filter((at) => at % stride === 0);
  return { from: -0.5, to: generations.length - 0.5, ticks, label: (at) => labels[at] ?? "" };
}

function scoreChart(generations: ListedGeneration[]): Markup {
  const scores = (arm: "incumbent" | "candidate", wanted = (_one: ListedGeneration) => true): Point[] =>
    generations.flatMap((one, at) => (one.outcome?.scores && wanted(one) ? [[at, one.outcome.scores[arm]]] : []));
  const radius = generations.length > 60 ? 1.5 : 3.5;
  return chart({
    title: "Score on held-out tasks",
    caption:
      "The line is the incumbent. Dots are candidates, large and green if promoted. Each is a mean over one test's pairs, the guards' included, so compare a dot only with the line at its place.",
    x: timeAxis(generations),
    y: SHARE_AXIS,
    layers: [
      { kind: "line", tone: "neutral", points: scores("incumbent") },
      { kind: "dots", tone: "unsure", points: scores("candidate", ({ fate }) => !fate), radius },
      { kind: "dots", tone: "good", points: scores("candidate", ({ fate }) => Boolean(fate)), radius: radius + 2 },
    ],
  });
}

function spendChart(generations: Generation[]): Markup {
  const key = isPriced(generations) ? "usd" : "trials";
  let total = 0;
  const points = generations.map((generation, at): Point => {
    total += totalOf([generation], key);
    return [at, total];
  });
  const label = (value: number): string =>
    key === "usd" && total < 10 ? dollars(value) : `${key === "usd" ? "$" : ""}${value.toLocaleString("en")}`;
  return chart({
    title: key === "usd" ? "Dollars spent so far" : "Trials run so far",
    caption: "Evidence, proposals, screens and tests, without benches, rechecks and interrupted work.",
    x: timeAxis(generations),
    y: axisUpTo(total, key === "usd" ? 0.01 : 1, label),
    layers: [
      { kind: "line", tone: "neutral", points },
      { kind: "dots", tone: "neutral", points: points.slice(-1), radius: 4 },
    ],
  });
}
