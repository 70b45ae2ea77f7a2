import { execa } from "execa";
import { mean } from "simple-statistics";
import type { Attempt, Grade } from "../../src/checks/attempt.ts";
import { grade } from "../../src/checks/grade.ts";
import type { Problem } from "./corpora.ts";
import { type Complete, textOf } from "./model.ts";

/** evolve's own grader, so that every tool reads the same feedback. */
export const check = async (problem: Problem, answer: string) => summaryOf(await gradeAnswer(problem, answer));

const summaryOf = ({ score, checks }: Grade) => ({
  score,
  feedback: checks.map(({ feedback }) => feedback).join("\n"),
});

/** It needs no sandbox, as the only command is the contest's own. */
function gradeAnswer({ checks }: Problem, answer: string): Promise<Grade> {
  const run: Attempt["run"] = async ({ argv: [program = "", ...args], onStderr }) => {
    const { exitCode, stderr } = await execa(program, args, { reject: false });
    onStderr?.(Buffer.from(stderr));
    return { exitCode };
  };
  const nothing = async () => undefined;
  const given = {
    task: { checks, hidden: [], prompt: "" },
    answer,
    changes: [],
    ignored: [],
    read: nothing,
    layHidden: nothing,
    run,
  };
  return grade(given as unknown as Attempt, new AbortController().signal);
}

/** The mean score of a text. A toss counts as its expected half. */
export async function scoreOn(complete: Complete, text: string, problems: Problem[]): Promise<number> {
  // One at a time, so that the server reads the text once.
  const scores: number[] = [];
  for (const { prompt, checks } of problems) {
    const certain = checks.filter((one) => !("run" in one));
    const completion = await complete("agent", [
      { role: "system", content: text },
      { role: "user", content: prompt },
    ]);
    const { score } = await gradeAnswer({ prompt, checks: certain }, textOf(completion));
    scores.push(certain.length < checks.length ? score / 2 : score);
  }
  return mean(scores);
}
