import { dirname, extname } from "node:path";
import { UserError } from "../domain/errors.ts";
import type { Locate } from "../domain/parse.ts";
import { parseJson, readTextSync } from "../store/documents.ts";
import { csvRows } from "./csv.ts";
import type { ParseYaml } from "./parse-cache.ts";
import type { StatedTask } from "./task.ts";
import { parseTask } from "./task-file.ts";

/** One task of a file, not yet checked. */
export interface Row {
  value: unknown;
  place: string;
  /** Finds the line of each value, where a task has many. */
  locate?: Locate;
}

const READERS: Record<string, (text: string, file: string, parse: ParseYaml) => Row[]> = {
  ".yaml": yamlRows,
  ".yml": yamlRows,
  ".jsonl": jsonRows,
  ".ndjson": jsonRows,
  ".csv": csvRows,
  ".tsv": csvRows,
};

export function readCorpusFile(file: string, parse: ParseYaml): StatedTask[] {
  const rowsOf = READERS[extname(file).toLowerCase()];
  if (!rowsOf) {
    const hint =
      "A corpus is a folder of tasks, or a .yaml, .jsonl or .csv file. `evolve corpus import` reads other formats.";
    throw new UserError({ code: "unknown-format", message: `${file} is not a corpus file.`, hint });
  }
  return rowsOf(readTextSync(file), file, parse).map(({ value, place, locate }) => ({
    stated: parseTask(value, locate ?? place),
    file: place,
    folder: dirname(file),
  }));
}

export const isCorpusFile = (name: string): boolean => extname(name).toLowerCase() in READERS;

/** A list, or a map with the list under `tasks`. Its other keys are free to hold anchors. */
function yamlRows(text: string, file: string, parse: ParseYaml): Row[] {
  const { value, locate } = parse(text, file);
  const nested = value instanceof Object && "tasks" in value;
  const tasks = (nested ? value.tasks : value) ?? [];
  if (!Array.isArray(tasks)) {
    const hint = "Write a list of tasks, alone or under `tasks:`. A single task goes in <id>/task.yaml.";
    throw new UserError({ code: "invalid-input", message: `${file} holds no list of tasks.`, hint });
  }
  return tasks.map((task, index) => ({
    value: task,
    place: `${file} (task ${index + 1})`,
    locate: (path) => locate([...(nested ? ["tasks"] : []), index, ...path]),
  }));
}

function jsonRows(text: string, file: string): Row[] {
  if (text.trimStart().startsWith("[")) {
    const hint = "Put one task on each line, or name the file .yaml: a JSON list is also YAML.";
    throw new UserError({ code: "invalid-input", message: `${file} is a JSON list, not JSON lines.`, hint });
  }
  return text.split(/\r\n|\n|\r/).flatMap((line, index) => {
    const place = `${file}:${index + 1}`;
    return line.trim() === "" ? [] : [{ value: parseJson(line, place), place }];
  });
}
