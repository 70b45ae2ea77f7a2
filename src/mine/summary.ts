import { LEAST_HELD_OUT } from "../corpus/select.ts";
import type { Split, Task } from "../domain/task.ts";
import { clip, duration, plural } from "../domain/words.ts";
import { gist, REASONS, type Reason } from "./dropped.ts";
import { RULE_TAG } from "./rules/rules.ts";

/** When no test passes on this many commits in a row, the environment is the cause. */
export const MOST_UNRUNNABLE = 6;

export interface CommitOutcomes {
  /** The ids of the new tasks. */
  added: Set<string>;
  dropped: { commit: string; reason: Reason; detail: string }[];
  /** Why mining ended early, if it did. With "environment", `detail` is the output of what failed first. */
  stopped?: { cause: "budget" | "interrupt" | "environment"; detail?: string };
}

export type MineResult = ReturnType<typeof summarise>;

const SHALLOW = "This clone is shallow: `git fetch --unshallow` fetches older commits.";
const TOO_FEW = `The loop needs ${LEAST_HELD_OUT} held-out tasks. docs/mine.md says how to keep more of the dropped commits.`;
const NO_RULES =
  "Mining found no house rule, so a strong model may pass every task. docs/mine.md says what it looks for, and how to add one.";

/** What `--json` prints. `tasks` is the whole corpus. */
export function summarise(
  { added, dropped, stopped }: CommitOutcomes,
  run: { corpus: string; tasks: Task[]; retired: Task[]; isShallow: boolean; seconds: number },
) {
  const count = (split: Split): number => run.tasks.filter((task) => task.split === split).length;
  const tags = run.tasks.flatMap((task) => task.tags.filter((tag) => tag.startsWith(RULE_TAG)));
  return {
    corpus: run.corpus,
    examined: added.size + dropped.length,
    added: run.tasks.flatMap(({ id, split, provenance }) =>
      added.has(id) ? [{ id, commit: provenance?.commit ?? "", split }] : [],
    ),
    /** Tasks of earlier runs that moved from held-out to train. */
    retired: run.retired.map(({ id }) => id).filter((id) => !added.has(id)),
    dropped,
    splits: { train: count("train"), holdout: count("holdout"), sealed: count("sealed") },
    /** The house rules that mining found, each with the number of tasks that it holds for. */
    rules: [...new Set(tags)].map((tag) => ({
      name: tag.slice(RULE_TAG.length),
      tasks: tags.filter((each) => each === tag).length,
    })),
    ...(stopped && { stopped: stopped.cause }),
    seconds: run.seconds,
    notes: [
      ...(run.isShallow ? [SHALLOW] : []),
      ...(stopped ? [describeStop(stopped)] : count("holdout") < LEAST_HELD_OUT ? [TOO_FEW] : []),
    ],
  };
}

function describeStop({ cause, detail = "" }: NonNullable<CommitOutcomes["stopped"]>): string {
  if (cause === "budget") return "The budget is spent, so mining stopped early.";
  if (cause === "interrupt") return "Mining was interrupted. These tasks can be used, and the same command resumes it.";
  return [
    `Mining stopped, since no test could pass on ${MOST_UNRUNNABLE} commits in a row. The first one's output was:`,
    clip(detail, 1500).replace(/^/gm, "  "),
    "Fix that, or pass your install command as --setup or your test command as --command. Then mine again.",
  ].join("\n");
}

export function describeMining(result: MineResult): string {
  const { corpus, examined, added, retired, dropped, splits, seconds, notes } = result;
  const byReason = Object.entries(REASONS).flatMap(([reason, sentence]) => {
    const commits = dropped.filter((each) => each.reason === reason);
    const example = commits.find(({ detail }) => detail);
    const instance = example ? `\n        such as ${example.commit.slice(0, 10)}: ${gist(example.detail)}` : "";
    return commits.length > 0 ? [`${String(commits.length).padStart(6)}  ${sentence}${instance}`] : [];
  });
  const rules = result.rules.map(({ name, tasks }) => `${name} (${plural(tasks, "task")})`).join(", ");
  return [
    `Mined ${plural(added.length, "new task")} from ${plural(examined, "new commit")} in ${duration(seconds)}.`,
    ...(byReason.length > 0 ? ["Dropped because the commit:", ...byReason] : []),
    ...(retired.length > 0 ? [`${plural(retired.length, "older task")} moved from held-out to train.`] : []),
    `${corpus} holds ${splits.train} train and ${splits.holdout} held-out tasks.`,
    ...(rules ? [`House rules, under \`checks:\` in evolve.yaml: ${rules}.`] : added.length > 0 ? [NO_RULES] : []),
    ...notes,
  ].join("\n");
}
