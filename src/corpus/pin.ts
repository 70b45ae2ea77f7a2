import { digestOf, digestOfJson } from "../domain/digest.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile, PinnedTask, Task } from "../domain/task.ts";
import { resolveCommits } from "./commits.ts";
import { dependencyBinder } from "./dependencies.ts";
import { filePinner } from "./files.ts";

/** Resolves and digests all that the tasks refer to. */
export async function pinTasks(tasks: readonly Task[], host: Host): Promise<PinnedTask[]> {
  const resolved = await resolveCommits(tasks, host);
  const pinFiles = filePinner();
  const bindDependencies = dependencyBinder();
  return tasks.map((task) => {
    const { file, commit: _stated, solution: _solution, provenance: _provenance, ...facts } = task;
    const commit = resolved.get(task);
    const workspace = pinFiles(task.workspace, file);
    const hidden = pinFiles(task.hidden, file);
    const bindings = {
      prompt: digestOf(task.prompt),
      start: digestOfJson({ commit: commit?.id, files: workspace.map(bound) }),
      hidden: digestOfJson(hidden.map(bound)),
      checks: digestOfJson({ checks: task.checks, outputs: task.outputs }),
      dependencies: bindDependencies(task.environment),
      caps: digestOfJson(task.caps),
    };
    return { ...facts, digest: digestOfJson(bindings), bindings, workspace, hidden, ...(commit && { commit }) };
  });
}

/** What is true of a file in every clone. */
const bound = (file: PinnedFile) => [file.path, file.digest, "link" in file ? "link" : file.executable];
