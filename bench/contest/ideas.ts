// What each part of a one-turn proposal is worth: the share of unseen pilot tasks, like those shown, that its rule passes.
import { parseArgs } from "node:util";
import pLimit from "p-limit";
import { mean } from "simple-statistics";
import type { Cause, Findings } from "../../src/domain/bundle.ts";
import type { Case } from "../../src/evidence/case.ts";
import { causesOf, expectedIn } from "../../src/evidence/causes.ts";
import { editsIn } from "../../src/propose/one-turn/edits.ts";
import { oneTurnPrompt } from "../../src/propose/one-turn/prompt.ts";
import { markdownTable } from "../markdown.ts";
import { attempt, scoreOn } from "./check.ts";
import { type Corpus, type CorpusName, corpusOf, FOLDERS } from "./corpora.ts";
import { textOf } from "./model.ts";
import { COMMON, modelOf } from "./options.ts";

const SEEDS = [100, 101];
const PROPOSALS = [0, 1, 2, 3];
const SHOWN = 12;
const UNSEEN = 4;

const { values: options } = parseArgs({ options: COMMON });
const complete = modelOf(options);

interface Idea {
  name: string;
  corpora: CorpusName[];
  /** Added to the start text. */
  lines?: string;
  /** Changes what the proposer is told. */
  tell?(findings: Findings, focus: Cause): { findings?: Findings; focus?: Cause; before?: string };
  /** Which of the answer's edits is scored. */
  edit?: number;
}

const rulesFor = (folders: string[]): string =>
  Object.values(FOLDERS.pilot)
    .map((endings, at) => `\nFiles that end in .${endings.join(" or .")} go in ${folders[at]}.`)
    .join("");
const STALE = rulesFor(["media", "site", "tables", "options", "letters"]);

const IDEAS: Idea[] = [
  { name: "As shipped", corpora: ["folders", "gym"] },
  {
    name: "Failures not grouped",
    corpora: ["folders", "gym"],
    tell: ({ trials }) => ({ focus: { cause: "A check failed.", tasks: trials.map(({ task }) => task) } }),
  },
  {
    name: "No contrast",
    corpora: ["folders"],
    tell: (all, { tasks }) => ({ findings: { ...all, trials: all.trials.filter(({ task }) => tasks.includes(task)) } }),
  },
  {
    name: "Rejected rules in the prompt",
    corpora: ["folders", "gym"],
    tell: () => ({
      before:
        "These rules were rejected. Offer another.\n- Put the answer in square brackets.\n- Check the answer twice.\n\n",
    }),
  },
  { name: "Stale lines, rule added", corpora: ["folders"], lines: STALE },
  { name: "Stale lines, rule added and its line deleted", corpora: ["folders"], lines: STALE, edit: -1 },
];

const tasksIn = ({ tasks }: Corpus, wanted: string) => tasks.filter(({ split }) => split === wanted);

async function findingsFor(corpus: Corpus, text: string): Promise<Findings> {
  const cases: Case[] = [];
  const trials: Findings["trials"] = [];
  for (const task of tasksIn(corpus, "train").slice(0, SHOWN)) {
    const { answer, score, feedback, checks } = await attempt(complete, text, task);
    const trial = { outcome: { kind: "scored", score, checks }, skills: [] };
    const one = { task: { ...task, feedback: true }, trial } as unknown as Case;
    cases.push(one);
    const { id, prompt } = task;
    trials.push({ folder: id, task: id, skills: [], prompt, answer, score, feedback, expected: expectedIn(one) });
  }
  const causes = causesOf(cases).map(({ cases, ...cause }) => ({ ...cause, tasks: cases.map(({ task }) => task.id) }));
  return { schemaVersion: 1, causes, trials };
}

async function ask(prompt: string, seed: number): Promise<string> {
  return textOf(await complete("proposer", [{ role: "user", content: prompt }], seed));
}

async function passRates(idea: Idea, name: CorpusName, seed: number): Promise<number[]> {
  const corpus = await corpusOf(name, seed, options.python);
  const text = `${corpus.start}${idea.lines ?? ""}`;
  const seen = await findingsFor(corpus, text);
  const rates: number[] = [];
  for (const at of PROPOSALS) {
    const dealt = seen.causes[at % seen.causes.length] as Cause;
    const { findings = seen, focus = dealt, before = "" } = idea.tell?.(seen, dealt) ?? {};
    const turn = focus === dealt ? Math.floor(at / seen.causes.length) : at;
    const prompt = before + oneTurnPrompt(text, findings, { index: at, turn, focus: { ...focus, place: 0 } });
    const edit = editsIn(await ask(prompt, seed + at), text, findings, focus).at(idea.edit ?? 0);
    const holdout = tasksIn(corpus, "holdout");
    const like = dealt.label
      ? holdout.filter(({ checks: [check] }) => check && "answer" in check && prompt.includes(`"${check.answer}"`))
      : holdout.slice(at * UNSEEN);
    rates.push(await scoreOn(complete, edit?.text ?? text, like.slice(0, UNSEEN)));
  }
  return rates;
}

/** A text that is right but long, shortened. */
async function shortening(seed: number): Promise<string[]> {
  const corpus = await corpusOf("folders", seed, options.python);
  const rules = rulesFor(Object.keys(FOLDERS.pilot)).replaceAll("\nFiles", "\nPlease do bear in mind that all files");
  const text = `${corpus.start}${rules}`;
  const nothing: Findings = { schemaVersion: 1, causes: [], trials: [] };
  const answer = await ask(oneTurnPrompt(text, nothing, { index: 0, turn: 0 }), seed);
  const shorter = editsIn(answer, text, nothing)[0]?.text ?? text;
  const tasks = tasksIn(corpus, "holdout").slice(0, 10);
  const [was, is] = [await scoreOn(complete, text, tasks), await scoreOn(complete, shorter, tasks)];
  return [`${seed}`, `${text.length} to ${shorter.length}`, `${100 * was} to ${100 * is}`];
}

const limit = pLimit(Number(options.parallel));
const rows = IDEAS.flatMap((idea) =>
  idea.corpora.map(async (corpus) => {
    const rates = (await limit.map(SEEDS, (seed) => passRates(idea, corpus, seed))).flat();
    const helped = `${rates.filter((rate) => rate >= 0.5).length} of ${rates.length}`;
    return [idea.name, corpus, Math.round(100 * mean(rates)), helped];
  }),
);
const shortened = limit.map([...SEEDS, 102, 103], shortening);
console.log(markdownTable(["Proposal", "Corpus", "Score", "Passed half or more"], await Promise.all(rows)));
console.log(`\n${markdownTable(["Shortening, by seed", "Characters", "Score"], await shortened)}`);
