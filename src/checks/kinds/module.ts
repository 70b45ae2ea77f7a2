import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import { type CheckTraits, checkResultSchema } from "../../domain/check.ts";
import { messageOf } from "../../domain/errors.ts";
import type { Json } from "../../domain/json.ts";
import { registry } from "../../domain/modules.ts";
import { parseInput } from "../../domain/parse.ts";
import { isOutsideCause } from "../../domain/trial.ts";
import { type Attempt, type CheckGrader, noResult } from "../attempt.ts";
import { DEFAULT_SECONDS } from "../execute.ts";

/** What a module's check may see. It runs no command, so that those stay under the guards against tampering. */
export type AgentWork = Pick<Attempt, "task" | "answer" | "transcript" | "changes" | "patch" | "read" | "list">;

const rulingSchema = checkResultSchema.pick({ score: true, feedback: true, metrics: true, failures: true });
type Ruling = z.infer<typeof rulingSchema>;

/** A check that a task names with `use`. `options` is the task's `with`. */
export interface ModuleCheck extends CheckTraits {
  grade(options: Json, work: AgentWork, signal: AbortSignal): Ruling | Promise<Ruling>;
}
const CHECKS = registry<ModuleCheck>("checks", {});

export const checkByModule: CheckGrader<"module"> = async (check, attempt, signal) => {
  const { use, timeout = DEFAULT_SECONDS } = check;
  const ended = new AbortController();
  const stop = AbortSignal.any([signal, ended.signal]);
  const late = () => Promise.reject(new Error(`it did not finish in ${timeout} s`));
  try {
    const graded = CHECKS.get(use).grade(check.with ?? {}, attempt, stop);
    const ruling = await Promise.race([graded, sleep(timeout * 1000, null, { signal: stop }).then(late)]);
    return { name: use, ...parseInput(rulingSchema, ruling, "its result") };
  } catch (error) {
    if (signal.aborted || isOutsideCause(error)) throw error;
    return noResult(use, `The check ${use} gave no result: ${messageOf(error)}`);
  } finally {
    ended.abort();
  }
};
