import { type Dirent, readdirSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import { z } from "zod";
import { digestOf } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Project } from "../domain/project.ts";
import type { Task } from "../domain/task.ts";
import { readTextSync } from "../store/documents.ts";
import { writeDurably } from "../store/durable.ts";
import { layoutOf, protectEvidence } from "../store/layout.ts";
import { parseYaml } from "../store/yaml.ts";
import { isCorpusFile, type ParseYaml, readCorpusFile } from "./corpus-file.ts";
import { type StatedTask, TASK_FOLDERS, toTask } from "./task.ts";
import { parseTask, TASK_FILE, TASK_KEYS } from "./task-file.ts";

const MOST_DEPTH = 8;
const GET_TASKS =
  "Run `evolve corpus mine` for tasks from commits with tests, `evolve corpus generate` for a skill's, or `evolve corpus import`. To write one, see docs/tasks.md.";

/** The project's tasks, in the order of their ids. */
export async function loadCorpus(project: Project): Promise<Task[]> {
  const tasks = await readTasks(project);
  if (tasks.length === 0) throw noCorpus(project);
  const [twins] = duplicateIds(tasks);
  if (twins) {
    const message = `Two tasks have the id "${twins[0].id}": ${twins[0].file} and ${twins[1].file}.`;
    throw new UserError({ code: "duplicate-id", message, hint: "Give each task its own id." });
  }
  return tasks;
}

/** As `loadCorpus`, but a corpus may be missing or empty, and ids may repeat. */
export async function readTasks(project: Project): Promise<Task[]> {
  const { home, config } = project;
  const found = statSync(config.corpus, { throwIfNoEntry: false });
  if (!found) return [];
  const stated = await withParseCache(home, (parse) =>
    found.isDirectory() ? readFolder(config.corpus, [], parse) : readCorpusFile(config.corpus, parse),
  );
  return stated.map((each) => toTask(each, project)).sort((a, b) => Number(a.id > b.id) - Number(a.id < b.id));
}

export function noCorpus({ config: { corpus } }: Project): UserError {
  const state = statSync(corpus, { throwIfNoEntry: false }) ? "holds no tasks" : "does not exist";
  return new UserError({ code: "no-corpus", message: `The corpus ${corpus} ${state}.`, hint: GET_TASKS });
}

/** The task of one folder, which need not lie in the corpus. */
export function readTaskFolder(folder: string, project: Project): Task {
  const [stated] = readFolder(folder, [basename(folder)], parseYaml);
  if (!stated) throw new Error(`${folder} holds no task.`);
  return toTask(stated, project);
}

/** Pairs of tasks that share an id, from tasks in the order of their ids. */
export function duplicateIds(tasks: readonly Task[]): [Task, Task][] {
  return tasks.flatMap((task, index) => {
    const before = tasks[index - 1];
    return before?.id === task.id ? [[before, task] as [Task, Task]] : [];
  });
}

function readFolder(folder: string, steps: string[], parse: ParseYaml): StatedTask[] {
  const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith("."));
  const folders = entries.filter((entry) => isFolder(folder, entry)).map(({ name }) => name);
  const taskFile = entries.find(({ name }) => name === TASK_FILE || name === "task.yml");
  if (taskFile) {
    const file = join(folder, taskFile.name);
    const { value, locate } = parse(readTextSync(file), file, TASK_KEYS);
    return [{ file, folder, folders, id: steps.join("/"), stated: parseTask(value, locate) }];
  }
  const misnamed = entries.some(({ name }) => /^tasks?\./i.test(name) || [".yaml", ".yml"].includes(extname(name)));
  if (steps.length > 0 && (misnamed || folders.some((name) => TASK_FOLDERS.includes(name)))) {
    const hint =
      "Add it, or start the folder's name with a dot to leave it out. `evolve corpus import` reads other formats.";
    throw new UserError({
      code: "no-task-file",
      message: `${folder} looks like a task, but has no ${TASK_FILE}.`,
      hint,
    });
  }
  const holdsTasks = (name: string): boolean =>
    isCorpusFile(name) && !folders.includes(name) && join(folder, name) !== layoutOf(join(folder, "..")).keptLessons;
  const corpusFiles = steps.length === 0 ? entries.filter(({ name }) => holdsTasks(name)) : [];
  return [
    ...corpusFiles.flatMap(({ name }) => readCorpusFile(join(folder, name), parse)),
    ...(steps.length < MOST_DEPTH ? folders : []).flatMap((name) =>
      readFolder(join(folder, name), [...steps, name], parse),
    ),
  ];
}

function isFolder(parent: string, entry: Dirent): boolean {
  return (entry.isSymbolicLink() ? statSync(join(parent, entry.name)) : entry).isDirectory();
}

/** Below this much YAML, parsing takes too little time to be worth a file. */
const LEAST_CHARACTERS = 200_000;
/** To start on a document costs about as much as this many characters do. */
const DOCUMENT_CHARACTERS = 300;

const cacheSchema = z.object({ schemaVersion: z.literal(1), values: z.record(z.string(), z.unknown()) });

/**
 * Parsing YAML takes most of the time that a large corpus needs to load. This remembers each text's value by its
 * digest, so it is never stale. A cache that cannot be read or written costs time and nothing else.
 */
async function withParseCache<T>(home: string, work: (parse: ParseYaml) => T): Promise<T> {
  const file = layoutOf(home).parsedCorpus;
  const known = await readFile(file, "utf8")
    .then((text) => cacheSchema.parse(JSON.parse(text)).values)
    .catch((): Record<string, unknown> => ({}));
  const values: Record<string, unknown> = {};
  let parsedCharacters = 0;
  const result = work((text, place, keys) => {
    const key = digestOf(text);
    if (key in known) {
      values[key] = known[key];
      return { value: known[key], locate: (path) => parseYaml(text, place).locate(path) };
    }
    const parsed = parseYaml(text, place, keys);
    values[key] = parsed.value;
    parsedCharacters += text.length + DOCUMENT_CHARACTERS;
    return parsed;
  });
  if (parsedCharacters >= LEAST_CHARACTERS) {
    const save = () => writeDurably(file, JSON.stringify({ schemaVersion: 1, values }));
    await protectEvidence(home)
      .then(save)
      .catch(() => {});
  }
  return result;
}
