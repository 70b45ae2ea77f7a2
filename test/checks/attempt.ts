import { createTwoFilesPatch } from "diff";
import { grade } from "../../src/checks/grade.ts";
import { checkSchema } from "../../src/domain/check.ts";
import { pathMatcher } from "../../src/domain/targets.ts";

/** Grades work that is given as data. It has no sandbox, so a check that asks for one throws. */
export function gradeWork(checks, { start = {}, edits = {}, ...rest } = {}, signal = new AbortController().signal) {
  const result = { ...start, ...edits };
  const status = (path) => (edits[path] === undefined ? "deleted" : path in start ? "modified" : "added");
  const diffOf = (path) => createTwoFilesPatch(`a/${path}`, `b/${path}`, start[path] ?? "", edits[path] ?? "");
  const attempt = {
    task: { prompt: "Do it.", hidden: [], outputs: [], checks: checks.map((check) => checkSchema.parse(check)) },
    answer: "",
    transcript: [],
    ignored: [],
    changes: Object.keys(edits).map((path) => ({ path, status: status(path), kind: "text" })),
    patch: Object.keys(edits)
      .map((path) => diffOf(path).replace(/^=+/, `diff --git a/${path} b/${path}`))
      .join(""),
    read: async (path, state) => (state === "start" ? start : result)[path],
    list: async (globs) => Object.keys(result).filter((path) => result[path] !== undefined && pathMatcher(globs)(path)),
    ...rest,
  };
  return grade(attempt, signal);
}

export const resultOf = async (check, work) => (await gradeWork([check], work)).checks[0];
export const scoreOf = async (check, work) => (await resultOf(check, work)).score;

export const call = (action, subject, name = action) => ({
  type: "tool_call",
  name,
  action,
  subject,
  input: { subject },
});
