import { mkdir, stat } from "node:fs/promises";
import { relative } from "node:path";
import { isCorpusFile } from "../corpus/corpus-file.ts";
import { readTasks } from "../corpus/load.ts";
import { minedTasks, retireOldest } from "../corpus/mine/chronology.ts";
import { openHistory } from "../corpus/mine/history.ts";
import { LEAST_HELD_OUT } from "../corpus/select.ts";
import { ifMissing, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/host.ts";
import { isInside } from "../domain/paths.ts";
import type { Project } from "../domain/project.ts";
import type { Split } from "../domain/task.ts";
import { type Release, tryLock } from "../store/lock.ts";
import { type RehearserOptions, withRehearser } from "./check/rehearser.ts";
import { type Harvest, type HarvestOptions, harvest } from "./mine/harvest.ts";
import { type Writer, withWriter } from "./mine/writer.ts";

export interface MineOptions extends HarvestOptions, RehearserOptions {
  ref: string;
  prompts: "message" | "model";
  /** Dollars for the model, in place of `budget.usd`. */
  budget?: number;
}

export interface MineResult {
  corpus: string;
  examined: number;
  added: { id: string; commit: string; split: Split }[];
  /** Tasks of earlier runs that moved from held-out to train. */
  retired: string[];
  dropped: Harvest["dropped"];
  splits: Record<Split, number>;
  seconds: number;
  notes: string[];
}

const TOO_FEW = `The loop needs ${LEAST_HELD_OUT} held-out tasks. docs/mine.md says what helps against each reason for a drop.`;

/** Turns the repository's commits into validated tasks. Each is written as soon as it is proved. */
export async function mine(project: Project, host: Host, options: MineOptions): Promise<MineResult> {
  const start = performance.now();
  const history = openHistory(host, project.config.repo);
  const mainLine = await history.mainLine(options.ref);
  const release = await lockCorpus(project.config.corpus);
  try {
    const work = (writer?: Writer) =>
      withRehearser(project, host, options, (rehearser) => harvest({ history, mainLine, rehearser, writer }, options));
    const found = await (options.prompts === "model" ? withWriter(project, host, options, work) : work());

    const retired = await retireOldest(minedTasks(await readTasks(project), mainLine));
    const tasks = await readTasks(project);
    const count = (split: Split): number => tasks.filter((task) => task.split === split).length;
    return {
      corpus: project.config.corpus,
      examined: found.added.size + found.dropped.length,
      added: tasks.flatMap(({ id, split, provenance }) =>
        found.added.has(id) ? [{ id, commit: provenance?.commit ?? "", split }] : [],
      ),
      retired: retired.map(({ id }) => id).filter((id) => !found.added.has(id)),
      dropped: found.dropped,
      splits: { train: count("train"), holdout: count("holdout"), sealed: count("sealed") },
      seconds: (performance.now() - start) / 1000,
      notes: [
        ...((await history.isShallow())
          ? ["This clone is shallow: `git fetch --unshallow` brings older commits."]
          : []),
        ...(count("holdout") < LEAST_HELD_OUT ? [TOO_FEW] : []),
        ...(found.stopped ? [found.stopped] : []),
        ...ownTestsNote(project, found.runners),
      ],
    };
  } finally {
    await release();
  }
}

async function lockCorpus(corpus: string): Promise<Release> {
  if (isCorpusFile(corpus) && !(await stat(corpus).catch(ifMissing))?.isDirectory()) {
    const message = `The corpus ${corpus} is one file, and mined tasks need a folder.`;
    throw new UserError({ code: "corpus-is-file", message, hint: "Set `corpus` to a folder. The file can lie in it." });
  }
  await mkdir(corpus, { recursive: true });
  const release = await tryLock(corpus, 0);
  if (release) return release;
  throw new UserError({
    code: "busy",
    message: `Another process is mining into ${corpus}.`,
    hint: "Wait until it ends.",
  });
}

/** These runners look for tests in every folder. pytest and go pass over those that start with a dot. */
function ownTestsNote({ config: { repo, corpus } }: Project, runners: Set<string>): string[] {
  if (!isInside(repo, corpus)) return [];
  const folder = relative(repo, corpus);
  const settings = {
    vitest: `add \`test: { exclude: ["**/node_modules/**", "${folder}/**"] }\` to its config`,
    jest: `add \`modulePathIgnorePatterns: ["<rootDir>/${folder}/"]\` to its config`,
    "node:test": "name your test folder or files after `node --test`",
    ...(!/(^|\/)\./.test(folder) && {
      pytest: `add \`--ignore=${folder}\` to its \`addopts\``,
      "go test": `put an empty go.mod in ${folder}`,
    }),
  };
  return Object.entries(settings)
    .filter(([runner]) => runners.has(runner))
    .map(
      ([runner, setting]) => `Your own ${runner} runs may now find the hidden tests. To exclude ${folder}, ${setting}.`,
    );
}
