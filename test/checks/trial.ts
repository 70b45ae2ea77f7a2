import { commandArm, pinned, testPool } from "../support/trial.ts";

/** The outcome of a real trial, whose agent is a shell script. */
export async function gradeScript(script, task) {
  const { run } = await testPool();
  return (await run(await pinned(task), commandArm(script))).outcome;
}
