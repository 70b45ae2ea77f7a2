import { execa } from "execa";
import { mean } from "simple-statistics";
import type { Attempt } from "../../src/checks/attempt.ts";
import { grade } from "../../src/checks/grade.ts";
import type { Problem } from "./corpora.ts";
import { type Complete, textOf } from "./model.ts";

/** evolve's own grader, so that every tool reads the same feedback. The only command is the contest's own. */
export async function check({ checks }: Problem, answer: string): Promise<{ score: number; feedback: string }> {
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
  const graded = await grade(given as unknown as Attempt, new AbortController().signal);
  return { score: graded.score, feedback: graded.checks.map(({ feedback }) => feedback).join("\n") };
}

export async function attempt(complete: Complete, text: string, problem: Problem) {
  const completion = await complete("agent", [
    { role: "system", content: text },
    { role: "user", content: problem.prompt },
  ]);
  const answer = textOf(completion);
  return { answer, ...(await check(problem, answer)) };
}

/** The mean score of a text. A toss counts as its expected half. */
export async function scoreOn(complete: Complete, text: string, problems: Problem[]): Promise<number> {
  // One at a time, so that the server reads the text once.
  const scores: number[] = [];
  for (const { prompt, checks } of problems) {
    const certain = checks.filter((one) => !("run" in one));
    const { score } = await attempt(complete, text, { prompt, checks: certain });
    scores.push(certain.length < checks.length ? score / 2 : score);
  }
  return mean(scores);
}
