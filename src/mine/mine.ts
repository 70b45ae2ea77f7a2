import { mkdir, stat } from "node:fs/promises";
import { type RehearserOptions, withRehearser } from "../commands/corpus/rehearser.ts";
import { isCorpusFile } from "../corpus/corpus-file.ts";
import { readTasks } from "../corpus/load.ts";
import { LEAST_HELD_OUT } from "../corpus/select.ts";
import { ifMissing, UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Split } from "../domain/task.ts";
import { clip } from "../domain/words.ts";
import { type Release, tryLock } from "../store/lock.ts";
import { minedTasks, retireOldest } from "./chronology.ts";
import { type Harvest, type HarvestOptions, harvest, MOST_UNRUNNABLE } from "./harvest.ts";
import { openHistory } from "./history.ts";
import { RULE_TAG } from "./rules/proposed.ts";
import { type Writer, withWriter } from "./writer.ts";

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
  /** The house rules that mining found, each with the number of tasks that it holds for. */
  rules: { name: string; tasks: number }[];
  stopped?: NonNullable<Harvest["stopped"]>["cause"];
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
    const tags = tasks.flatMap((task) => task.tags.filter((tag) => tag.startsWith(RULE_TAG)));
    return {
      corpus: project.config.corpus,
      examined: found.added.size + found.dropped.length,
      added: tasks.flatMap(({ id, split, provenance }) =>
        found.added.has(id) ? [{ id, commit: provenance?.commit ?? "", split }] : [],
      ),
      retired: retired.map(({ id }) => id).filter((id) => !found.added.has(id)),
      dropped: found.dropped,
      splits: { train: count("train"), holdout: count("holdout"), sealed: count("sealed") },
      rules: [...new Set(tags)].map((tag) => ({
        name: tag.slice(RULE_TAG.length),
        tasks: tags.filter((each) => each === tag).length,
      })),
      ...(found.stopped && { stopped: found.stopped.cause }),
      seconds: (performance.now() - start) / 1000,
      notes: [
        ...((await history.isShallow())
          ? ["This clone is shallow: `git fetch --unshallow` brings older commits."]
          : []),
        ...(count("holdout") < LEAST_HELD_OUT && !found.stopped ? [TOO_FEW] : []),
        ...(found.stopped ? [describeStop(found.stopped)] : []),
      ],
    };
  } finally {
    await release();
  }
}

function describeStop({ cause, detail = "" }: NonNullable<Harvest["stopped"]>): string {
  if (cause === "budget") return "The budget is spent, so mining stopped early.";
  if (cause === "interrupt") return "Mining was interrupted. These tasks can be used, and the same command goes on.";
  return [
    `Mining stopped, since no test could pass on ${MOST_UNRUNNABLE} commits in a row. The first of them said:`,
    clip(detail, 1500).replace(/^/gm, "  "),
    "Fix that cause, or give the install with --setup or the test command with --command. Then mine again.",
  ].join("\n");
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
