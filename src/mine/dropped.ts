/** Why a commit gives no task. The keys are stored, and the sentences are shown. */
export const REASONS = {
  "no-parent": "has no parent to start from",
  "no-tests": "changes no test",
  "no-source": "changes no source",
  "too-large": "is too large for one task",
  submodule: "changes a submodule",
  "tests-visible": "only copies or moves a test, so the agent could read it",
  "vague-message": "has a message that does not say what to do",
  "revealing-message": "has a message that gives away the change",
  "no-runner": "has tests whose runner was not recognised",
  "setup-failed": "has dependencies that could not be installed",
  "fails-after": "has tests that fail with its change",
  "passes-before": "has tests that pass without its change",
  unknowable: "has tests that a prompt cannot describe without revealing the solution",
  flaky: "has tests whose results or names change from run to run",
  "no-prompt": "got no usable prompt from the model",
} as const;
export type Reason = keyof typeof REASONS;

/** Ends the work on one commit. */
export class Dropped extends Error {
  constructor(
    readonly reason: Reason,
    readonly detail = "",
  ) {
    super(REASONS[reason]);
  }
}

/** No test passed even with the change, so another environment may do better. */
export class NothingPassed extends Dropped {}

const MOST_GIST_CHARACTERS = 300;

/** The line of a command's output that is likeliest to name the cause. */
export function gist(detail: string): string {
  const lines = detail
    .split("\n")
    .map((line) => line.trim())
    // A test runner draws a rule around each heading.
    .filter((line) => line && !/^[_=]{3}/.test(line));
  const cause = lines.find((line) => /(Error|ERROR|error|ERR!?)\b[: ]+\w|not found|No module/.test(line));
  return (cause ?? lines[0] ?? "").slice(0, MOST_GIST_CHARACTERS);
}
