import { dirname, extname } from "node:path";
import { CsvError, type Info, parse } from "csv-parse/sync";
import { UserError } from "../domain/errors.ts";
import { type Locate, suggestion } from "../domain/parse.ts";
import { parseJson, readTextSync } from "../store/documents.ts";
import { parseYaml } from "../store/yaml.ts";
import type { StatedTask } from "./task.ts";
import { parseTask, TASK_KEYS } from "./task-file.ts";

export type ParseYaml = typeof parseYaml;

/** One task of a file, not yet checked. */
interface TaskRow {
  value: unknown;
  place: string;
  /** Finds the line of each value, where a task has many. */
  locate?: Locate;
}

const READERS: Record<string, (text: string, file: string, parse: ParseYaml) => TaskRow[]> = {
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
function yamlRows(text: string, file: string, parse: ParseYaml): TaskRow[] {
  const { value, locate } = parse(text, file);
  const nested = value instanceof Object && "tasks" in value;
  const tasks = (nested ? value.tasks : value) ?? [];
  if (!Array.isArray(tasks)) {
    const hint = "Write a list of tasks, alone or under `tasks:`. A single task goes in <id>/task.yaml.";
    throw invalid(`${file} holds no list of tasks.`, hint);
  }
  return tasks.map((task, index) => ({
    value: task,
    place: `${file} (task ${index + 1})`,
    locate: (path) => locate([...(nested ? ["tasks"] : []), index, ...path]),
  }));
}

function jsonRows(text: string, file: string): TaskRow[] {
  if (text.trimStart().startsWith("[")) {
    const hint = "Put one task on each line, or name the file .yaml: a JSON list is also YAML.";
    throw invalid(`${file} is a JSON list, not JSON lines.`, hint);
  }
  return jsonLines(text, file).map(({ line, place }) => ({ value: parseJson(line, place), place }));
}

/** The lines that are not blank, each with its place for messages. */
export function jsonLines(text: string, file: string): { line: string; place: string }[] {
  return text
    .split(/\r\n?|\n/)
    .flatMap((line, index) => (line.trim() ? [{ line, place: `${file}:${index + 1}` }] : []));
}

const DELIMITERS = [",", ";", "\t", "|"];
const COLUMNS = [...TASK_KEYS, "run"];
const ALIASES: Record<string, string> = {
  question: "prompt",
  input: "prompt",
  answer: "expected",
  remarks: "notes",
  comment: "notes",
  comments: "notes",
  note: "notes",
};
const MOST_TITLE_LINES = 20;

const flag = (cell: string): unknown =>
  /^(true|yes|y|x|1)$/i.test(cell) ? true : /^(false|no|n|0)$/i.test(cell) ? false : cell;
const list = (cell: string): string[] =>
  cell
    .split(/[,;|\n]/)
    .map((word) => word.trim())
    .filter(Boolean);
const nested = (cell: string, place: string): unknown => parseYaml(cell, place).value;

/** How a column's cells are read. Those of any other column are text. */
const CELLS: Record<string, (cell: string, place: string) => unknown> = {
  schemaVersion: Number,
  split: (cell) => cell.toLowerCase(),
  critical: flag,
  expensive: flag,
  feedback: flag,
  tags: list,
  outputs: list,
  caps: nested,
  checks: nested,
  environment: nested,
  hidden: nested,
  provenance: nested,
  solution: nested,
  workspace: nested,
};

/** A header that names the keys of a task, then a task a row. The header's own delimiter is the file's. */
function csvRows(text: string, file: string): TaskRow[] {
  const lines = text.split(/\r\n|\n|\r/);
  const { index, delimiter } = findHeader(lines, file);
  const [header, ...records] = parseRecords(lines.join("\n"), file, delimiter, index + 1);
  const columns = checkColumns(header?.cells ?? [], `${file}:${index + 1}`);
  return records.map(({ cells, line }) => {
    const place = `${file}:${line}`;
    const task: Record<string, unknown> = {};
    for (const [position, cell] of cells.entries()) {
      const column = columns[position];
      if (cell === "" || column?.startsWith("#")) continue;
      if (!column) throw invalid(`${place}: "${cell}" is under no column.`, `Quote a cell that holds "${delimiter}".`);
      task[column] = CELLS[column]?.(cell, `${place}: ${column}`) ?? cell;
    }
    return { value: withRunCheck(task), place };
  });
}

function findHeader(lines: string[], file: string): { index: number; delimiter: string } {
  for (const [index, line] of lines.slice(0, MOST_TITLE_LINES).entries()) {
    const names = (mark: string): string[] => line.split(mark).map(columnName);
    const delimiter = DELIMITERS.find((mark) => names(mark).length > 1 && names(mark).includes("prompt"));
    if (delimiter) return { index, delimiter };
  }
  throw invalid(
    `${file}:1: there is no header with a column "prompt".`,
    "Start with a row such as: id,prompt,expected",
  );
}

function parseRecords(text: string, file: string, delimiter: string, firstLine: number) {
  const options = { delimiter, from_line: firstLine, info: true, relax_column_count: true, relax_quotes: true };
  try {
    // Spreadsheets pad with empty rows, and people put a space before a quoted cell.
    const records = parse(text, { ...options, ltrim: delimiter !== "\t", skip_records_with_empty_values: true });
    return (records as unknown as { record: string[]; info: Info }[]).map(({ record, info }) => ({
      cells: record.map((cell) => cell.trim()),
      line: info.lines - record.join("").split("\n").length + 1,
    }));
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw invalid(`${file}:${error.lines}: ${error.message}`, 'Close each quoted cell, and double a " inside one.');
  }
}

function columnName(cell: string): string {
  const name = cell.replaceAll('"', "").trim().toLowerCase();
  return Object.hasOwn(ALIASES, name)
    ? String(ALIASES[name])
    : (COLUMNS.find((key) => key.toLowerCase() === name) ?? name);
}

function checkColumns(header: string[], place: string): string[] {
  const columns = header.map(columnName);
  for (const [position, column] of columns.entries()) {
    if (column === "" || column.startsWith("#")) continue;
    if (!COLUMNS.includes(column)) {
      throw invalid(
        `${place}: unknown column "${column}"${suggestion(column, COLUMNS)}.`,
        `Start its name with # to leave it out, or use one of: ${COLUMNS.join(", ")}.`,
      );
    }
    if (columns.indexOf(column) < position) throw invalid(`${place}: two columns hold "${column}".`, "Remove one.");
  }
  return columns;
}

/** A `run` column spares a spreadsheet the nesting of `checks: [{ run: ... }]`. */
function withRunCheck({ run, ...task }: Record<string, unknown>): Record<string, unknown> {
  return run === undefined ? task : { ...task, checks: [{ run }, ...[task.checks ?? []].flat()] };
}

const invalid = (message: string, hint: string): UserError => new UserError({ code: "invalid-input", message, hint });
