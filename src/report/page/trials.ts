import { plural } from "../../domain/words.ts";
import type { Blobs } from "../../store/blobs.ts";
import type { Page } from "./document.ts";
import { gridOf } from "./grid.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { groupBy, type Pair, type Result, resultOf, SIGNS } from "./pair.ts";
import { note } from "./parts.ts";
import { sideBySide } from "./transcript.ts";

export interface Trials {
  baseline: string;
  /** The other columns of the grid. */
  columns: string[];
  pairs: Pair[];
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
export async function trialSections(trials: Trials, { blobs, task }: Embedding): Promise<Page["sections"]> {
  const { pairs, command } = trials;
  if (pairs.length === 0) return [{ id: "tasks", title: "Tasks", body: trials.notes.some(Boolean) && trials.notes }];
  const views: [Pair, Markup][] = [];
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

const ORDER: Result[] = ["lost", "won", "tied", "alone"];

/** Pairs that differ come before ties, and each task gets its turn before any gets a second. */
function mostTellingFirst(pairs: Pair[], task?: string): Pair[] {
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
function pairView(pair: Pair, view: Markup, at: number, count: number): Markup {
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
