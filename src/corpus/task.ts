import { join, resolve } from "node:path";
import { digestOf } from "../domain/digest.ts";
import { type Environment, parseTool, withHostPaths } from "../domain/environment.ts";
import { rulesFor } from "../domain/house-rules.ts";
import type { Project } from "../domain/project.ts";
import { seedFrom } from "../domain/random.ts";
import type { Source, Split, Task } from "../domain/task.ts";
import { ownPaths } from "../store/layout.ts";
import type { Files, TaskFile } from "./task-file.ts";

export const TASK_FOLDERS = ["workspace", "hidden", "solution"];

/** A task as it was written, and where. */
export interface StatedTask {
  stated: TaskFile;
  /** For messages. In a one-file corpus it ends with the place in the file. */
  file: string;
  /** What its paths are relative to. */
  folder: string;
  /** The folders beside a task.yaml. */
  folders?: string[];
  /** The id that its place gives it, if any. */
  id?: string;
}

/** Fills in the defaults and the project's settings. */
export function toTask({ stated, file, folder, folders = [], id: placeId }: StatedTask, project: Project): Task {
  const { config } = project;
  // An id from the prompt, unlike a row number, stays the same when rows are added or sorted.
  const id = (stated.id ?? (placeId || digestOf(stated.prompt).slice(0, 12))).normalize("NFC");
  const sources = (name: string, files: Files | undefined): Source[] => [
    ...(folders.includes(name) ? [{ to: "", from: join(folder, name) }] : []),
    ...sourcesOf(files, folder),
  ];
  const { repo, ref, skill, provenance, expected } = stated;
  const solution = { answer: expected, ...stated.solution, files: sources("solution", stated.solution?.files) };
  const solved = solution.files.length > 0 || solution.patch || solution.run || solution.answer;
  // A start state may be a folder further up, such as the whole project.
  const without = [...ownPaths(project), file, join(folder, "hidden"), join(folder, "solution")];
  return {
    id,
    file,
    prompt: stated.prompt,
    split: stated.split ?? defaultSplit(id),
    tags: stated.tags ?? [],
    critical: stated.critical ?? false,
    expensive: stated.expensive ?? false,
    feedback: stated.feedback ?? true,
    outputs: stated.outputs ?? [],
    checks: [
      ...(stated.checks ?? []),
      ...(expected === undefined ? [] : [{ answer: expected }]),
      ...rulesFor(config.checks, id, stated.tags ?? []),
    ],
    caps: { ...config.caps, ...stated.caps },
    environment: mergeEnvironments(config.environment, withHostPaths(stated.environment ?? {}, folder)),
    workspace: sources("workspace", stated.workspace).map((source) =>
      "from" in source ? { ...source, without } : source,
    ),
    hidden: sources("hidden", stated.hidden),
    ...((ref || repo) && { commit: { repo: repo ? resolve(folder, repo) : config.repo, ref: ref ?? "HEAD" } }),
    ...(solved && { solution }),
    ...(skill && { skill }),
    ...(provenance && { provenance }),
  };
}

function sourcesOf(files: Files | undefined, folder: string): Source[] {
  if (typeof files === "string") return [{ to: "", from: resolve(folder, files) }];
  return Object.entries(files ?? {}).map(([to, file]) =>
    typeof file === "string" ? { to, text: file } : { to, from: resolve(folder, file.from) },
  );
}

/** Lists and maps add up; a single value of the task's takes the place of the project's. */
function mergeEnvironments(project: Environment, task: Environment): Environment {
  const { image, dockerfile, ...base } = project;
  const merged = { ...(task.image || task.dockerfile ? base : project), ...task };
  // The project's inputs are those of its own setup.
  if (task.setup && !task.setupInputs) delete merged.setupInputs;
  if (task.setup && !task.afterSetup) delete merged.afterSetup;
  if (project.toolchain && task.toolchain) {
    const tools = [...project.toolchain, ...task.toolchain];
    merged.toolchain = [...new Map(tools.map((tool) => [parseTool(tool).name, tool])).values()];
  }
  if (project.env && task.env) merged.env = { ...project.env, ...task.env };
  if (project.limits && task.limits) merged.limits = { ...project.limits, ...task.limits };
  if (project.path && task.path) merged.path = [...new Set([...task.path, ...project.path])];
  if (project.allowHosts && task.allowHosts)
    merged.allowHosts = [...new Set([...project.allowHosts, ...task.allowHosts])];
  if (project.mounts && task.mounts) {
    merged.mounts = [...new Map([...project.mounts, ...task.mounts].map((mount) => [mount.to, mount])).values()];
  }
  return merged;
}

// Any nine consecutive numbers hold three of these, and tasks that cycle through two to eight kinds still mix.
const CYCLE = 9;
const TRAIN_PLACES = [0, 4, 8];

/**
 * A third of all ids are for training. The split depends on the id alone, so adding a task moves no other. Ids that
 * differ only in a closing number take turns, so that a small numbered corpus is never split badly by chance.
 */
export function defaultSplit(id: string): Split {
  const number = /\d{1,9}$/.exec(id);
  const place = (seedFrom(id.slice(0, number?.index)) + Number(number?.[0] ?? 0)) % CYCLE;
  return TRAIN_PLACES.includes(place) ? "train" : "holdout";
}
