import { duration, plural } from "../domain/words.ts";
import { REASONS } from "./dropped.ts";
import type { MineResult } from "./mine.ts";

const MOST_DETAIL_CHARACTERS = 300;

export function describeMining({
  corpus,
  examined,
  added,
  retired,
  dropped,
  splits,
  rules,
  seconds,
  notes,
}: MineResult): string {
  const byReason = Object.entries(REASONS).flatMap(([reason, sentence]) => {
    const commits = dropped.filter((each) => each.reason === reason);
    const example = commits.find(({ detail }) => detail);
    const instance = example ? `\n        such as ${example.commit.slice(0, 10)}: ${gist(example.detail)}` : "";
    return commits.length > 0 ? [`${String(commits.length).padStart(6)}  ${sentence}${instance}`] : [];
  });
  return [
    `Mined ${plural(added.length, "new task")} from ${plural(examined, "new commit")} in ${duration(seconds)}.`,
    ...(byReason.length > 0 ? ["Dropped, since the commit:", ...byReason] : []),
    ...(retired.length > 0 ? [`${plural(retired.length, "older task")} retired from held-out to train.`] : []),
    `${corpus} holds ${splits.train} train and ${splits.holdout} held-out tasks.`,
    ...(rules.length > 0
      ? [
          `House rules, under \`checks:\` in evolve.yaml: ${rules.map(({ name, tasks }) => `${name} (${plural(tasks, "task")})`).join(", ")}.`,
        ]
      : []),
    ...notes,
  ].join("\n");
}

/** The line of a command's output that is likeliest to name the cause. */
export function gist(detail: string): string {
  const lines = detail
    .split("\n")
    .map((line) => line.trim())
    // A test runner draws a rule around each heading.
    .filter((line) => line && !/^[_=]{3}/.test(line));
  const cause = lines.find((line) => /(Error|ERROR|error|ERR!?)\b[: ]+\w|not found|No module/.test(line));
  return (cause ?? lines[0] ?? "").slice(0, MOST_DETAIL_CHARACTERS);
}
