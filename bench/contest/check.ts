import { execa } from "execa";
import { mean } from "simple-statistics";
import type { Attempt, Grade } from "../../src/checks/attempt.ts";
import { grade } from "../../src/checks/grade.ts";
import { feedbackOf } from "../../src/evidence/pages.ts";
import type { Corpus, Problem } from "./corpora.ts";
import { type Complete, SAMPLING, textOf } from "./model.ts";

/** evolve's own grader and wording, so that both tools read the same feedback. */
export async function check(problem: Problem, answer: string) {
  const outcome = await gradeAnswer(problem, answer);
  const trainCase = { trial: { outcome }, task: { feedback: true } } as unknown as Parameters<typeof feedbackOf>[0];
  return { score: outcome.score, feedback: feedbackOf(trainCase) };
}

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

/** The mean score of a text on the sealed tasks. A toss counts as its expected half. */
export async function scoreOn(complete: Complete, text: string, { tasks, answerTokens }: Corpus): Promise<number> {
  // One at a time, so that the server reads the text once.
  const scores: number[] = [];
  for (const { prompt, checks } of tasks.filter(({ split }) => split === "sealed")) {
    const certain = checks.filter((one) => !("run" in one));
    const messages = [
      { role: "system", content: text },
      { role: "user", content: prompt },
    ];
    const completion = await complete(messages, SAMPLING.agent(answerTokens));
    const { score } = await gradeAnswer({ prompt, checks: certain }, textOf(completion));
    scores.push(certain.length < checks.length ? score / 2 : score);
  }
  return mean(scores);
}
