// Imports nothing of vitest, so that benchmarks and scripts of other users can build jobs too.
import { randomUUID } from "node:crypto";
import { digestOf, digestOfJson } from "../../src/domain/digest.ts";

export const pinnedFiles = (texts = {}) =>
  Object.entries(texts).map(([path, text]) => ({ path, text, digest: digestOf(text), executable: false }));

/** A pinned task. `workspace` and `hidden` map paths to text, and `commit` is `{ repo, id }`. */
export function pinned({ workspace = {}, hidden = {}, ...stated } = {}) {
  const task = {
    ...{ id: "task", prompt: "Do the task.", split: "holdout", tags: [], critical: false, expensive: false },
    ...{ checks: [{ run: "true" }], feedback: true, outputs: [], caps: {}, environment: {} },
    ...stated,
    workspace: pinnedFiles(workspace),
    hidden: pinnedFiles(hidden),
  };
  const bindings = {
    prompt: digestOf(task.prompt),
    start: digestOfJson([task.commit?.id, task.workspace]),
    hidden: digestOfJson(task.hidden),
    checks: digestOfJson([task.checks, task.outputs]),
    dependencies: digestOfJson(task.environment),
    caps: digestOfJson(task.caps),
  };
  return { ...task, bindings, digest: digestOfJson(bindings) };
}

/** An arm whose agent is a shell script. */
export const commandArm = (script, targets = {}, agent = {}) => ({
  name: "incumbent",
  targets,
  agent: { kind: "command", model: "script-1", command: ["sh", "-c", script], ...agent },
  agentVersion: "test",
});

export const jobOf = (task, arm, rest = {}) => ({
  id: randomUUID(),
  owner: "test",
  stage: "test",
  task,
  arm,
  targetGlobs: ["AGENTS.md", ".claude/skills/**/*.md"],
  conceal: [],
  ...rest,
});

export async function withArtifacts(result, blobs) {
  const read = async (name) => result.artifacts[name] && String(await blobs.get(result.artifacts[name]));
  const [answer, patch, transcript, changes] = await Promise.all(
    ["answer", "patch", "transcript", "changes"].map(read),
  );
  return { ...result, answer, patch, transcript, changes: changes && JSON.parse(changes) };
}
