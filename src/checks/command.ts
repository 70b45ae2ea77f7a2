import { clip, type Grader, passUnless } from "./grader.ts";

export const checkCommand: Grader<"command"> = async (check, attempt, signal) => {
  let output = "";
  const take = (chunk: Buffer): void => {
    output = clip(output + chunk, 4000);
  };
  const limit = AbortSignal.any([signal, AbortSignal.timeout((check.timeout ?? 600) * 1000)]);
  const { exitCode } = await attempt.run({ argv: ["sh", "-c", check.run], onStdout: take, onStderr: take }, limit);
  signal.throwIfAborted();
  return passUnless(check.run, exitCode === (check.exitCode ?? 0) ? [] : [`Exit code ${exitCode}.`, output]);
};
