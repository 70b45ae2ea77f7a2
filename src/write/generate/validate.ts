import { join } from "node:path";
import pLimit from "p-limit";
import { countMatches } from "../../checks/expectations.ts";
import { tryTask } from "../../commands/corpus/check.ts";
import { type Finding, visibleHidden } from "../../corpus/inspect.ts";
import { readTaskFolder } from "../../corpus/load.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { nearestEarlier } from "../../corpus/twins.ts";
import { writeTask } from "../../corpus/write.ts";
import { kindOf } from "../../domain/check.ts";
import { type Expectations, listOf } from "../../domain/check-kinds.ts";
import { digestOfJson } from "../../domain/digest.ts";
import { messageOf } from "../../domain/errors.ts";
import { pathMatcher } from "../../domain/targets.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import { literalRegex } from "../../domain/words.ts";
import { withTemporaryFolder } from "../../store/scratch.ts";
import type { Rehearser } from "../../trial/rehearse.ts";
import type { DroppedDraft, WrittenDraft } from "./drafts.ts";

type DraftFlaw = Omit<DroppedDraft, "place">;

interface ValidationTerms {
  skill: string;
  /** All of the skill's text. */
  text: string;
  corpus: Task[];
  signal: AbortSignal;
}

/** Keeps the drafts that are fair and new, and whose checks tell no work from the writer's solution when they are run. */
export async function validateDrafts(
  drafts: WrittenDraft[],
  rehearser: Rehearser,
  terms: ValidationTerms,
): Promise<{ kept: WrittenDraft[]; dropped: DroppedDraft[] }> {
  const flaws = await pLimit(rehearser.workers).map(drafts, async (draft): Promise<DraftFlaw | undefined> => {
    const detail = await givenAway(draft, terms);
    if (detail) return { reason: "gives-away", detail };
    const taken = pathOfTarget(draft, rehearser);
    if (taken) return { reason: "uses-target", detail: `It has ${taken}.` };
    return draft.kind === "work" ? flawWhenRun(draft, rehearser, terms.signal) : undefined;
  });
  // Only a task that is kept makes another a duplicate.
  const sound = drafts.filter((_draft, at) => !flaws[at]);
  for (const [draft, detail] of duplicates(sound, terms.corpus))
    flaws[drafts.indexOf(draft)] = { reason: "near-duplicate", detail };
  return {
    kept: drafts.filter((_draft, at) => !flaws[at]),
    dropped: drafts.flatMap(({ place }, at) => (flaws[at] ? { place, ...flaws[at] } : [])),
  };
}

/** A prompt that shares this many words in a row with the skill quotes it. */
const QUOTED_WORDS = 8;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** Whether `text` has the phrase, as whole words. A phrase of signs alone is looked for as it is. */
function holds(text: string, phrase: string): boolean {
  const escaped = literalRegex(phrase.trim());
  const bounded = escaped.replace(/^(?=\w)/, "(?<!\\w)").replace(/(?<=\w)$/, "(?!\\w)");
  return escaped !== "" && new RegExp(bounded.replace(/\s+/g, "\\s+"), "i").test(text);
}

/** How the prompt tells the agent what only the skill should, if it does. */
async function givenAway({ task: { prompt }, checks, instructions }: WrittenDraft, terms: ValidationTerms) {
  const { skill, text, signal } = terms;
  const names = [`${skill} skill`, `skill ${skill}`, "SKILL.md"];
  const phrase = [...names, ...instructions.flatMap(({ reveals }) => reveals)].find((each) => holds(prompt, each));
  if (phrase) return `It says "${phrase}".`;

  const [words, skillWords] = [wordsOf(prompt), ` ${wordsOf(text).join(" ")} `];
  const runs = words.slice(QUOTED_WORDS - 1).map((_word, at) => words.slice(at, at + QUOTED_WORDS).join(" "));
  const quoted = runs.find((run) => skillWords.includes(` ${run} `));
  if (quoted) return `It quotes the skill: "${quoted}".`;

  // The writer may have missed a give-away. What a check looks for is one if both the skill and the prompt hold it.
  for (const check of checks.filter((each) => !each.disqualifying && kindOf(each) === "pattern")) {
    const { contains, matches } = check as Expectations;
    const [parts, patterns] = [listOf(contains), listOf(matches).map(unanchored)];
    if (parts.length + patterns.length === 0) continue;
    if (!parts.every((part) => prompt.includes(part) && text.includes(part))) continue;
    const counts = await countMatches(patterns, [prompt, text, UNRELATED], signal).catch(() => [[]]);
    if (counts.every(([inPrompt, inSkill, anywhere]) => inPrompt && inSkill && !anywhere))
      return `It holds what the check ${check.name} looks for.`;
  }
  return undefined;
}

/** What a result must have on a line of its own, a prompt has in mid-sentence. */
const unanchored = (pattern: string): string => pattern.replace(/^(\(\?[a-z]+\))?\^/, "$1").replace(/(?<!\\)\$$/, "");

/** A pattern that matches this, such as one for any digit or any short line, is no secret of the skill's. */
const UNRELATED = "On 3 May, we counted 1,250 gulls (up 12%).\n\n- Two of them were ringed.\n";

/** A trial removes a starting file that is named like a target, and lays the real targets where the work should go. */
function pathOfTarget({ files }: WrittenDraft, { project, targets }: Rehearser): string | undefined {
  const pathsIn = (folder: string) =>
    files.flatMap(({ path }) => (path.startsWith(folder) ? path.slice(folder.length) : []));
  return (
    pathsIn("workspace/").find(pathMatcher(project.config.targets)) ??
    pathsIn("solution/").find((path) => Object.hasOwn(targets, path))
  );
}

const REASON_OF: Partial<Record<Finding["kind"], DraftFlaw["reason"]>> = {
  "passes-untouched": "passes-untouched",
  "free-points": "passes-untouched",
  "fails-on-solution": "fails-on-solution",
  flaky: "flaky",
  "hidden-visible": "gives-away",
  "cannot-start": "cannot-start",
};

/** What `evolve corpus check` would find. A house rule that the solution breaks is no flaw of the task. */
function flawWhenRun({ task, files }: WrittenDraft, rehearser: Rehearser, signal: AbortSignal) {
  const { project, host } = rehearser;
  return withTemporaryFolder(host.scratchDir, "draft", async (folder): Promise<DraftFlaw | undefined> => {
    const unwritten = await writeTask(folder, { id: "draft", task, files, inert: true }).then(() => "", messageOf);
    if (unwritten) return { reason: "malformed", detail: unwritten };
    const stated = readTaskFolder(join(folder, "draft"), { ...project, config: { ...project.config, checks: [] } });
    const [pinned] = (await pinTasks([stated], host)) as [PinnedTask];
    const tried = await tryTask(stated, pinned, rehearser, { runs: 2, signal });
    const [flaw] = [...visibleHidden(pinned, pinned.workspace), ...tried].flatMap(({ kind, message }) => {
      const reason = REASON_OF[kind];
      return reason ? { reason, detail: message } : [];
    });
    return flaw;
  });
}

/** Variants are meant to be alike, so one repeats another only on the same files, in almost the same words. */
const SAME_VARIANT = 0.9;

/** The drafts that repeat a task of the corpus or an earlier draft, each with the one that it repeats. */
function duplicates(drafts: WrittenDraft[], corpus: Task[]): Map<WrittenDraft, string> {
  const prompts = [...corpus.map(({ prompt }) => prompt), ...drafts.map(({ task }) => task.prompt)];
  const draftAt = (at: number): WrittenDraft | undefined => drafts[at - corpus.length];
  const startOf = (at: number) =>
    digestOfJson(draftAt(at)?.files.filter(({ path }) => path.startsWith("workspace/")) ?? []);
  const areVariants = (one: number, other: number): boolean =>
    draftAt(one)?.kind === "work" && draftAt(one)?.scenario === draftAt(other)?.scenario;
  const mayRepeat = (one: number, other: number) => !areVariants(one, other) || startOf(one) === startOf(other);

  // Likeness leaves out what many prompts share, and so would miss many copies of one.
  const plain = prompts.map((prompt) => wordsOf(prompt).join(" "));
  const copies = plain.map((text, later) => ({
    earlier: plain.findIndex((other, at) => at < later && other === text && mayRepeat(at, later)),
    later,
  }));
  const pairs = [
    ...copies.filter(({ earlier }) => earlier >= 0),
    ...nearestEarlier(prompts, (earlier, later) => !areVariants(earlier, later)),
    ...nearestEarlier(prompts, mayRepeat, SAME_VARIANT),
  ];
  return new Map(
    pairs.flatMap(({ earlier, later }) => {
      const draft = draftAt(later);
      return draft ? [[draft, `It is like ${corpus[earlier]?.id ?? draftAt(earlier)?.place}.`] as const] : [];
    }),
  );
}
