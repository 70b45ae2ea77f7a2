import pLimit from "p-limit";
import { readTasks } from "../../corpus/load.ts";
import { minedTasks, splitAt } from "../../corpus/mine/chronology.ts";
import { taskOf } from "../../corpus/mine/draft.ts";
import { Dropped, type Reason } from "../../corpus/mine/dropped.ts";
import { fixReader } from "../../corpus/mine/fix.ts";
import type { Commit, History } from "../../corpus/mine/history.ts";
import { messageOfFix, promptFromMessage, promptFromModel } from "../../corpus/mine/prompt.ts";
import { openSeen } from "../../corpus/mine/seen.ts";
import { writeTask } from "../../corpus/write.ts";
import { digestOfJson } from "../../domain/digest.ts";
import { isInside } from "../../domain/paths.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { BudgetSpent } from "../../domain/trial.ts";
import { plural } from "../../domain/words.ts";
import { concealedPaths } from "../../store/layout.ts";
import type { Rehearser } from "../check/rehearser.ts";
import { type ProofOptions, prover } from "./prove.ts";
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
  runners: Set<string>;
  /** Why it ended early, if it did. */
  stopped?: string;
}

interface Field {
  history: History;
  mainLine: Commit[];
  rehearser: Rehearser;
  writer?: Writer | undefined;
}

const MOST_DETAIL_CHARACTERS = 4000;

/** Examines commits side by side but takes them newest first, so the result does not depend on which ran quickest. */
export async function harvest(field: Field, options: HarvestOptions): Promise<Harvest> {
  const { mainLine, rehearser, writer } = field;
  const { config } = rehearser.project;
  const { command, setup, tests, maxLines, timeout, retry = false } = options;
  const bearing = digestOfJson([command, setup, tests, maxLines, timeout, writer?.model, config.environment.setup]);
  const seen = await openSeen(config.corpus, bearing, retry);
  const mined = minedTasks(await readTasks(rehearser.project), mainLine);
  for (const { task } of mined) seen.add(task.provenance?.commit ?? "", "kept");

  const found: Harvest = { added: new Set(), dropped: [], runners: new Set() };
  const isWanted = (age: number): boolean =>
    mined.length + found.added.size < options.count || age < (mined[0]?.age ?? 0);
  const unseen = [...mainLine.slice(0, options.commits).entries()].filter(
    ([age, { id }]) => !seen.has(id) && isWanted(age),
  );
  const examine = await examiner(
    field,
    options,
    unseen.map(([, commit]) => commit),
  );
  if (unseen.length > 0) options.say(`Looking through ${plural(unseen.length, "commit")}, newest first.`);
  const enough = new AbortController();
  const signal = AbortSignal.any([options.signal, enough.signal]);
  const limit = pLimit(rehearser.workers);
  const queue = unseen.map(([age, commit]) => ({ age, commit, examined: limit(examine, commit, signal) }));
  const settled = Promise.all(queue.map(({ examined }) => examined.then(ignore, ignore)));

  try {
    for (let next = queue.shift(); next && isWanted(next.age); next = queue.shift()) {
      const { age, commit, examined } = next;
      try {
        const { fix, message, proof, prompt } = await examined;
        const written = writer ? await promptFromModel(fix, message, writer.ask) : prompt;
        const task = taskOf(
          { ...proof, prompt: written, promptModel: writer?.model, split: splitAt(age, mined) },
          config,
        );
        await writeTask(config.corpus, task);
        seen.add(commit.id, "kept");
        found.added.add(task.id);
        found.runners.add(proof.run.runner);
        options.say(`${found.added.size}. ${task.id}  ${message.split("\n")[0]}`);
      } catch (error) {
        if (error instanceof BudgetSpent) return { ...found, stopped: "The budget is spent, so mining stopped early." };
        if (!(error instanceof Dropped)) throw error;
        seen.add(commit.id, error.reason);
        found.dropped.push({
          commit: commit.id,
          reason: error.reason,
          detail: error.detail.slice(-MOST_DETAIL_CHARACTERS),
        });
      }
    }
    return found;
  } finally {
    enough.abort();
    await settled;
    await seen.save();
  }
}

/** Gives a function that proves one of `commits`, or throws `Dropped`. The cheap reasons come first, and nothing is paid. */
async function examiner({ history, rehearser, writer }: Field, options: HarvestOptions, commits: Commit[]) {
  const { project } = rehearser;
  const [isTarget, concealed] = [pathMatcher(project.config.targets), concealedPaths(project)];
  const isLeftOut = (path: string): boolean => isTarget(path) || concealed.some((folder) => isInside(folder, path));
  const readFix = fixReader(history, { ...options, isLeftOut });
  const prove = prover(rehearser, options);
  const changes = await history.changes(commits);
  return async (commit: Commit, signal: AbortSignal) => {
    signal.throwIfAborted();
    const fix = await readFix(commit, changes.get(commit.id) ?? []);
    const message = await messageOfFix(fix, history);
    const prompt = writer ? "" : promptFromMessage(fix, message);
    return { fix, message, prompt, proof: await prove(fix, signal) };
  };
}

function ignore(): void {}
