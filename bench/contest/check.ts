import { execa } from "execa";
import { mean } from "simple-statistics";
import type { Attempt } from "../../src/checks/attempt.ts";
import { grade } from "../../src/checks/grade.ts";
import type { Corpus, Problem } from "./corpora.ts";
import { type Complete, textOf } from "./model.ts";

/** evolve's own grader, so that every tool reads the same feedback. The only command is the contest's own. */
export async function check({ checks }: Problem, answer: string): Promise<{ score: number; feedback: string }> {
  const run: Attempt["run"] = async ({ argv: [program = "", ...args], onStderr }) => {
    const { exitCode, stderr } = await execa(program, args, { reject: false });
    onStderr?.(Buffer.from(stderr));
    return { exitCode };
  };
  const nothing = async () => undefined;
  const attempt = {
    task: { checks, hidden: [] },
    answer,
    changes: [],
    ignored: [],
    read: nothing,
    layHidden: nothing,
    run,
  };
  const graded = await grade(attempt as unknown as Attempt, new AbortController().signal);
  return { score: graded.score, feedback: graded.checks.map(({ feedback }) => feedback).join("\n") };
}

/** The mean score of a text on the sealed tasks. A toss counts as its expected half. */
export async function sealedScore(complete: Complete, { tasks }: Corpus, text: string): Promise<number> {
  const sealed = tasks.filter(({ split }) => split === "sealed");
  // One at a time, so that the server reads the text once.
  const scores: number[] = [];
  for (const { prompt, checks } of sealed) {
    const completion = await complete("agent", [
      { role: "system", content: text },
      { role: "user", content: prompt },
    ]);
    const certain = checks.filter((one) => !("run" in one));
    const { score } = await check({ prompt, checks: certain }, textOf(completion));
    scores.push(certain.length < checks.length ? score / 2 : score);
  }
  return mean(scores);
}
