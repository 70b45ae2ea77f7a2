import pLimit from "p-limit";
import { availableTools } from "../commands/corpus/named-tools.ts";
import type { Rehearser } from "../commands/corpus/rehearser.ts";
import { readTasks } from "../corpus/load.ts";
import { writeTask } from "../corpus/write.ts";
import type { CheckSpec } from "../domain/check.ts";
import { digestOfJson } from "../domain/digest.ts";
import { isInside } from "../domain/paths.ts";
import { pathMatcher } from "../domain/targets.ts";
import { BudgetSpent } from "../domain/trial.ts";
import { plural } from "../domain/words.ts";
import { concealedPaths } from "../store/layout.ts";
import { minedTasks, splitAt } from "./chronology.ts";
import { gist } from "./describe.ts";
import { taskOf } from "./draft.ts";
import { Dropped, REASONS, type Reason } from "./dropped.ts";
import { fixReader } from "./fix.ts";
import type { Commit, History } from "./history.ts";
import { minedRules } from "./house-rules.ts";
import { promptOf } from "./prompt/prompt.ts";
import { messageOfFix, requestFromMessage, requestFromModel } from "./prompt/request.ts";
import { readTests } from "./prompt/requirements.ts";
import { type ProofOptions, prover } from "./prove.ts";
import { openSeen } from "./seen.ts";
import { NothingPassed } from "./validate.ts";
import type { Writer } from "./writer.ts";

export interface HarvestOptions extends ProofOptions {
  /** Mining goes back in time until the corpus has this many mined tasks. New commits are mined in any case. */
  count: number;
  /** How many commits of the main line to look at. */
  commits: number;
  maxLines: number;
  tests?: string[];
  retry?: boolean;
  signal: AbortSignal;
  say(line: string): void;
}

export interface Harvest {
  added: Set<string>;
  dropped: { commit: string; reason: Reason; detail: string }[];
  /** Why it ended early, if it did. With "environment", `detail` is the output of what failed first. */
  stopped?: { cause: "budget" | "interrupt" | "environment"; detail?: string };
}

interface Sources {
  history: History;
  mainLine: Commit[];
  rehearser: Rehearser;
  writer?: Writer | undefined;
}

const MOST_DETAIL_CHARACTERS = 4000;
/** When no test passes on this many commits in a row, the environment is the cause. */
export const MOST_UNRUNNABLE = 6;

/** Examines commits side by side but takes them newest first, so the result does not depend on which ran quickest. */
export async function harvest(sources: Sources, options: HarvestOptions): Promise<Harvest> {
  const { mainLine, rehearser, writer } = sources;
  const { project } = rehearser;
  const { config } = project;
  const { command, setup, tests, maxLines, timeout, retry = false, say } = options;
  const bearing = digestOfJson([command, setup, tests, maxLines, timeout, writer?.model, config.environment]);
  const seen = await openSeen(config.corpus, bearing, retry);
  const mined = minedTasks(await readTasks(project), mainLine);
  for (const { task } of mined) seen.add(task.provenance?.commit ?? "", "kept");

  const found: Harvest = { added: new Set(), dropped: [] };
  const isWanted = (age: number): boolean =>
    mined.length + found.added.size < options.count || age < (mined[0]?.age ?? 0);
  const unseen = [...mainLine.slice(0, options.commits).entries()].filter(
    ([age, { id }]) => !seen.has(id) && isWanted(age),
  );
  if (unseen.length === 0) return seen.save().then(() => found);
  say(`Looking through ${plural(unseen.length, "commit")}, newest first.`);
  const rules = await minedRules(project, { ...sources, tests }, seen.rules);
  const examine = await examiner(
    sources,
    options,
    unseen.map(([, commit]) => commit),
    rules.checks,
  );
  const enough = new AbortController();
  const signal = AbortSignal.any([options.signal, enough.signal]);
  const limit = pLimit(rehearser.workers);
  const queue = unseen.map(([age, commit]) => ({ age, commit, examined: limit(examine, commit, signal) }));
  const settled = Promise.all(queue.map(({ examined }) => examined.then(ignore, ignore)));
  let unrunnable: Harvest["dropped"] = [];

  async function keep({ age, commit, examined }: (typeof queue)[number]): Promise<string> {
    const { fix, message, proof, request } = await examined;
    const prompt = promptOf(
      fix,
      writer ? await requestFromModel(fix, message, writer.ask) : request,
      proof.requirements,
    );
    const ruleTags = await rules.tagsFor(proof.kept);
    const task = taskOf({ ...proof, prompt, ruleTags, promptModel: writer?.model, split: splitAt(age, mined) }, config);
    await writeTask(config.corpus, task);
    seen.add(commit.id, "kept");
    found.added.add(task.id);
    unrunnable = [];
    return `kept as ${task.id} (${mined.length + found.added.size} of ${options.count}): ${message.split("\n")[0]}`;
  }

  function drop({ id }: Commit, error: Dropped): string {
    const { reason, detail } = error;
    const dropped = { commit: id, reason, detail: detail.slice(-MOST_DETAIL_CHARACTERS) };
    found.dropped.push(dropped);
    if (reason === "setup-failed" || error instanceof NothingPassed) unrunnable.push(dropped);
    else if (["passes-before", "flaky", "unknowable"].includes(reason)) unrunnable = [];
    seen.add(id, reason);
    return `dropped: it ${REASONS[reason]}${detail && ` (${gist(detail)})`}`;
  }

  try {
    for (const [at, next] of queue.entries()) {
      if (!isWanted(next.age)) break;
      const outcome = await keep(next).catch((error) =>
        error instanceof Dropped && !options.signal.aborted ? drop(next.commit, error) : Promise.reject(error),
      );
      say(`${at + 1}/${queue.length}  ${next.commit.id.slice(0, 10)}  ${outcome}`);
      await seen.save();
      if (unrunnable.length < MOST_UNRUNNABLE) continue;
      // These commits deserve another try once the cause is fixed.
      for (const { commit } of unrunnable) seen.forget(commit);
      return { ...found, stopped: { cause: "environment", detail: unrunnable[0]?.detail } };
    }
    return found;
  } catch (error) {
    if (options.signal.aborted) return { ...found, stopped: { cause: "interrupt" } };
    if (error instanceof BudgetSpent) return { ...found, stopped: { cause: "budget" } };
    throw error;
  } finally {
    enough.abort();
    await settled;
    await seen.save();
  }
}

/** Gives a function that proves one of `commits`, or throws `Dropped`. The cheap reasons come first, and nothing is paid. */
async function examiner(
  { history, rehearser, writer }: Sources,
  options: HarvestOptions,
  commits: Commit[],
  rules: CheckSpec[],
) {
  const { project } = rehearser;
  const [isTarget, concealed] = [pathMatcher(project.config.targets), concealedPaths(project)];
  const isLeftOut = (path: string): boolean => isTarget(path) || concealed.some((folder) => isInside(folder, path));
  const readFix = fixReader(history, { ...options, isLeftOut });
  const prove = prover(rehearser, options, { rules, tools: await availableTools(rehearser) });
  const changes = await history.changes(commits);
  return async (commit: Commit, signal: AbortSignal) => {
    signal.throwIfAborted();
    const fix = await readFix(commit, changes.get(commit.id) ?? []);
    const [message, reader] = [await messageOfFix(fix, history), await readTests(fix)];
    const request = writer ? "" : requestFromMessage(fix, message, reader.whole());
    return { fix, message, request, proof: await prove(fix, reader, signal) };
  };
}

function ignore(): void {}
