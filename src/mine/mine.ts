import { mkdir } from "node:fs/promises";
import pLimit from "p-limit";
import { readTasks } from "../corpus/load.ts";
import { corpusFolder, writeTask } from "../corpus/write.ts";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { BudgetSpent } from "../domain/trial.ts";
import { plural } from "../domain/words.ts";
import { tryLock } from "../store/lock.ts";
import { type Rehearser, type RehearserOptions, withRehearser } from "../trial/rehearse.ts";
import { Dropped, gist, NothingPassed } from "./dropped.ts";
import { ageOfLastSeen, minedTasks, openJudged, retireOldest, splitAt } from "./earlier-runs.ts";
import { type FixOptions, fixReader } from "./fix.ts";
import { History, type MainLineCommit } from "./history.ts";
import { type PromptModel, requestFromModel, withPromptModel } from "./prompt/model.ts";
import { messageOfFix, promptOf, requestFromMessage } from "./prompt/prompt.ts";
import { readTests } from "./prompt/requirements.ts";
import { minedRules } from "./rules/rules.ts";
import { type CommitOutcomes, type MineResult, MOST_UNRUNNABLE, summarise } from "./summary.ts";
import { taskOf } from "./task.ts";
import { type ValidateOptions, validator } from "./validate.ts";

export interface MineOptions extends FixOptions, ValidateOptions, RehearserOptions {
  ref: string;
  /** Mining goes back in time until the corpus has this many mined tasks. New commits are mined in any case. */
  count: number;
  /** How many commits of the main line to look at. */
  commits: number;
  retry?: boolean;
  prompts: "message" | "model";
  /** Dollars for the model, in place of `budget.usd`. */
  budget?: number;
  /** A scheduled run leaves evolve.yaml alone, and takes only commits that no proposer can have seen: none from before `since`. */
  scheduled?: { since?: string };
  signal: AbortSignal;
  say(line: string): void;
}

const MOST_DETAIL_CHARACTERS = 4000;

/** Turns the repository's commits into validated tasks. Each is written as soon as it is validated. */
export async function mine(project: Project, host: Host, options: MineOptions): Promise<MineResult> {
  const { repo, corpus } = project.config;
  const start = performance.now();
  const history = await History.open(host, repo, options.ref);
  await mkdir(corpusFolder(corpus), { recursive: true });
  const release = await tryLock(corpus, 0);
  const message = `Another process is mining into ${corpus}.`;
  if (!release) throw new UserError({ code: "busy", message, hint: "Wait until it ends." });
  try {
    const work = (model?: PromptModel) =>
      withRehearser(project, host, options, (rehearser) => mineCommits(history, rehearser, options, model));
    const outcomes = await (options.prompts === "model" ? withPromptModel(project, host, options, work) : work());
    const retired = await retireOldest(minedTasks(await readTasks(project), history.mainLine));
    const [tasks, isShallow] = [await readTasks(project), await history.isShallow()];
    return summarise(outcomes, { corpus, tasks, retired, isShallow, seconds: (performance.now() - start) / 1000 });
  } finally {
    await release();
  }
}

/** Examines commits side by side but takes them newest first, so the result does not depend on which ran quickest. */
async function mineCommits(history: History, rehearser: Rehearser, options: MineOptions, model?: PromptModel) {
  const { project } = rehearser;
  const { config } = project;
  const { command, setup, tests, maxLines, timeout, scheduled, say } = options;
  const settings = digestOfJson([command, setup, tests, maxLines, timeout, model?.name, config.environment]);
  const judged = await openJudged(config.corpus, settings, options);
  const mined = minedTasks(await readTasks(project), history.mainLine);
  for (const { task } of mined) judged.commits.set(task.provenance?.commit ?? "", "kept");

  const found: CommitOutcomes = { added: new Set(), dropped: [] };
  const oldest = scheduled ? ageOfLastSeen(mined, judged.commits, history.mainLine) : (mined[0]?.age ?? 0);
  const isWanted = (age: number) => mined.length + found.added.size < options.count || age < oldest;
  const since = scheduled?.since ? Date.parse(scheduled.since) : -Infinity;
  const unseen = history.mainLine
    .slice(0, options.commits)
    .filter(({ id, age, date }) => !judged.commits.has(id) && isWanted(age) && Date.parse(date) > since);
  if (unseen.length === 0) return judged.save().then(() => found);
  say(`Looking through ${plural(unseen.length, "commit")}, newest first.`);
  const rules = await minedRules(project, history, judged.rules, { tests, findsNew: !scheduled });
  const readFix = fixReader(history, project, options);
  const validate = await validator(rehearser, options, rules.checks);
  const changes = await history.changes(unseen);
  const enough = new AbortController();
  const signal = AbortSignal.any([options.signal, enough.signal]);
  let unrunnable: CommitOutcomes["dropped"] = [];

  /** Throws `Dropped`. The cheap reasons come first, and nothing is paid. */
  async function examine(commit: MainLineCommit) {
    signal.throwIfAborted();
    const fix = await readFix(commit, changes.get(commit.id) ?? []);
    const [message, reader] = [await messageOfFix(fix, history), await readTests(fix)];
    const request = model ? "" : requestFromMessage(fix, message, reader.whole());
    return { fix, message, request, ...(await validate(fix, reader, signal)) };
  }

  async function keep(examined: Awaited<ReturnType<typeof examine>>): Promise<string> {
    const { fix, message, requirements, keptRules } = examined;
    const request = model ? await requestFromModel(fix, message, model.ask) : examined.request;
    const [prompt, ruleTags] = [promptOf(fix, request, requirements), await rules.tagsFor(keptRules)];
    const split = splitAt(fix.commit.age, mined);
    const task = taskOf({ ...examined, prompt, ruleTags, promptModel: model?.name, split }, config);
    await writeTask(config.corpus, task);
    judged.commits.set(fix.commit.id, "kept");
    found.added.add(task.id);
    unrunnable = [];
    const progress = scheduled ? "" : ` (${mined.length + found.added.size} of ${options.count})`;
    return `kept as ${task.id}${progress}: ${message.split("\n")[0]}`;
  }

  function drop({ id }: MainLineCommit, error: unknown): string {
    if (!(error instanceof Dropped) || options.signal.aborted) throw error;
    const { reason, detail, message } = error;
    const dropped = { commit: id, reason, detail: detail.slice(-MOST_DETAIL_CHARACTERS) };
    found.dropped.push(dropped);
    if (reason === "setup-failed" || error instanceof NothingPassed) unrunnable.push(dropped);
    else if (["passes-before", "flaky", "unknowable"].includes(reason)) unrunnable = [];
    judged.commits.set(id, reason);
    return `dropped: it ${message}${detail && ` (${gist(detail)})`}`;
  }

  const limit = pLimit(rehearser.workers);
  const queue = unseen.map((commit) => ({ commit, examined: limit(examine, commit) }));
  const settled = Promise.allSettled(queue.map(({ examined }) => examined));
  try {
    for (const [at, { commit, examined }] of queue.entries()) {
      if (!isWanted(commit.age)) break;
      const outcome = await examined.then(keep).catch((error) => drop(commit, error));
      // Most commits change no test, and their lines would bury the others.
      if (judged.commits.get(commit.id) !== "no-tests")
        say(`${at + 1}/${queue.length}  ${commit.id.slice(0, 10)}  ${outcome}`);
      await judged.save();
      if (unrunnable.length < MOST_UNRUNNABLE) continue;
      // These commits deserve another try once the cause is fixed.
      for (const { commit } of unrunnable) judged.commits.delete(commit);
      found.stopped = { cause: "environment", detail: unrunnable[0]?.detail };
      break;
    }
  } catch (error) {
    if (!options.signal.aborted && !(error instanceof BudgetSpent)) throw error;
    found.stopped = { cause: options.signal.aborted ? "interrupt" : "budget" };
  } finally {
    enough.abort();
    await settled;
    await judged.save();
  }
  return found;
}
