import { existsSync } from "node:fs";
import { sum } from "simple-statistics";
import { describeScreening } from "../domain/edit.ts";
import type { Generation } from "../domain/generation.ts";
import { type ChangeSize, describeBeforeAfter } from "../domain/size.ts";
import { describeTally } from "../domain/verdict-words.ts";
import { clip, dollars, plural } from "../domain/words.ts";
import { generationFiles, readSize } from "../store/generations.ts";
import { endingOf, wordsFor } from "./ending.ts";
import { type Axis, axisUpTo, chart, type Layer, type Point, SHARE_AXIS } from "./page/chart.ts";
import * as page from "./page/html.ts";
import { type Content, fact, html, type Markup, note, prose } from "./page/html.ts";
import { describeEditStanding, PROMOTION_STATES, type PromotionStanding, type Standings } from "./standing.ts";
import { parentsOf } from "./subject.ts";
import { dayOf, describeWriting } from "./words.ts";

interface ListedGeneration extends Generation {
  /** Set for a promotion. */
  state?: PromotionStanding["state"];
  /** Its score before and after, if a fixed sample has measured that. */
  measured?: ChangeSize["measures"][number];
  hasReport: boolean;
}

/** generations/index.html. It needs no trial and no transcript. */
export async function lineagePage(standings: Standings): Promise<string> {
  const { project, history } = standings.lineage;
  const listed = async (generation: Generation): Promise<ListedGeneration> => {
    const files = generationFiles(project.home, generation.id);
    const size = existsSync(files.size) ? await readSize(files).catch(() => undefined) : undefined;
    const { state } = standings.promotions.get(generation.id) ?? {};
    return { ...generation, state, measured: size?.measures[0], hasReport: existsSync(files.report) };
  };
  const generations = await Promise.all([...history.values()].map(listed));
  const head = ["generation", "started", "outcome", "change", "built on", "test", "trials", "dollars"];
  const any = generations.length > 0;
  const listing = [
    page.filter("Only promotions"),
    page.stackedTable("All generations", head, generations.map((one) => rowOf(one, standings)).reverse()),
    generations.some(({ hasReport }) => !hasReport) &&
      note(prose("Where one has no link, `evolve report NUMBER` writes its report.")),
  ];
  const charts = any && html`<div class="charts">${scoreChart(generations)}${spendChart(generations)}</div>`;
  return page.documentOf({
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
  const having = (wanted: ListedGeneration["state"]) => generations.filter(({ state }) => state === wanted);
  const promotions = generations.filter(({ state }) => state).length;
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
    </dl>
    ${note(prose(describeWriting()))}`;
}

const linkTo = ({ id, hasReport }: ListedGeneration): Content =>
  hasReport ? html`<a href="${id}/report.html">${id}</a>` : id;

function rowOf(generation: ListedGeneration, { lineage, edits }: Standings): page.TableRow {
  const { id, startedAt, candidate, outcome, repeats, simulated, state, measured } = generation;
  const { label, tone } = wordsFor(endingOf(generation));
  const edit = candidate ? undefined : edits.get(id);
  const remarks = [
    state && PROMOTION_STATES[state],
    edit && edit.state !== "staged" && describeEditStanding(edit),
    repeats && `repeats ${repeats}`,
    simulated && "simulated",
  ];
  const parent = parentsOf(generation, lineage).at(-1);
  const { trials, usd } = (outcome ?? candidate)?.spent ?? {};
  const verdict = outcome?.verdict?.pairs ? outcome.verdict : undefined;
  const cells = [
    linkTo(generation),
    html`<span class="tight">${dayOf(startedAt)}</span>`,
    html`<span><b class="${tone}">${label}</b><small class="below">${prose(remarks.filter(Boolean).join(", "))}</small></span>`,
    html`<div>${changeOf(generation)}</div>`,
    parent && html`<a href="#generation-${parent}">${parent}</a>`,
    verdict &&
      html`<span>${describeTally(verdict)}${measured && html`<small class="below">Fixed sample: ${describeBeforeAfter(measured)}</small>`}</span>`,
    trials,
    usd === undefined ? "unknown" : dollars(usd),
  ];
  return { id: `generation-${id}`, dull: !state, cells };
}

function changeOf({ candidate, edit }: Generation): Content {
  if (candidate?.edits) return page.list(candidate.edits.map(({ id, title }) => `${id}: ${clip(title, 300)}`));
  if (candidate) return clip(candidate.idea, 300);
  if (!edit?.screening) return html`<small>no edit</small>`;
  return [clip(edit.title, 300), html`<small class="below">${describeScreening(edit.screening)}</small>`];
}

/** A step for each generation, labelled with dates unless all ran on one day. */
function timeAxis(generations: Generation[]): Axis {
  const days = generations.map(({ startedAt }) => dayOf(startedAt));
  const labels = days[0] === days.at(-1) ? generations.map(({ id }) => id) : days;
  const stride = Math.ceil(generations.length / 4);
  const ticks = [...generations.keys()].filter((at) => at % stride === 0);
  return { from: -0.5, to: generations.length - 0.5, ticks, label: (at) => labels[at] ?? "" };
}

/** Each test draws its own tasks and stops early, so its scores cannot be compared. Those of one fixed sample can. */
function scoreChart(generations: ListedGeneration[]): Markup {
  const title = "Score before and after each change";
  const layers = generations.flatMap(({ measured }, at): Layer[] => {
    if (!measured) return [];
    const before: Point = [at, measured.before];
    const after: Point = [at, measured.after];
    const tone = measured.after < measured.before ? "bad" : "good";
    return [
      { kind: "line", tone, points: [before, after] },
      { kind: "dots", tone: "neutral", points: [before], radius: 3.5 },
      { kind: "dots", tone, points: [after], radius: 5.5 },
    ];
  });
  const how = "`evolve bench --generation NUMBER` measures a change on a fixed sample of held-out trials.";
  if (layers.length === 0)
    return html`<div><h3>${title}</h3>${note(prose(`None has been measured yet. ${how}`))}</div>`;
  return chart({
    title,
    caption:
      "The small dot is the score before a change, and the large one the score after it, on the same tasks. " +
      "Only changes that a fixed sample has measured are shown. Tasks may differ from one change to the next.",
    x: timeAxis(generations),
    y: SHARE_AXIS,
    layers,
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
    caption: "This counts the generations' own trials. It leaves out benches, rechecks and interrupted work.",
    x: timeAxis(generations),
    y: axisUpTo(total, key === "usd" ? 0.01 : 1, label),
    layers: [
      { kind: "line", tone: "neutral", points },
      { kind: "dots", tone: "neutral", points: points.slice(-1), radius: 4 },
    ],
  });
}
