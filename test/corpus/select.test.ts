import { expect, test } from "vitest";
import { selectTasks, splitForLoop } from "../../src/corpus/select.ts";
import { defaultSplit } from "../../src/corpus/task.ts";
import { digestOf } from "../../src/domain/digest.ts";

const task = (id, more = {}) => ({ id, split: "holdout", tags: [], expensive: false, ...more });
const numbered = (prefix, count, first = 0) => Array.from({ length: count }, (_, index) => `${prefix}${first + index}`);
const trainOf = (ids) => ids.filter((id) => defaultSplit(id) === "train");
const idsOf = (tasks) => tasks.map(({ id }) => id);

test("about a third of any ids are for training", () => {
  const share = trainOf(numbered("", 3000).map((id) => `${digestOf(id)}x`)).length / 3000;
  expect(share).toBeCloseTo(1 / 3, 1);
});

test("any nine numbered tasks in a row can run the loop", () => {
  for (const prefix of ["", "t", "task-", "fix/case_0"]) {
    for (let first = 0; first < 30; first++) expect(trainOf(numbered(prefix, 9, first))).toHaveLength(3);
  }
});

test("the default split is the same in every release", () => {
  expect(trainOf([...numbered("task-", 9, 1), "alpha", "beta", "gamma", "delta"])).toMatchInlineSnapshot(`
    [
      "task-1",
      "task-5",
      "task-9",
      "alpha",
      "beta",
      "delta",
    ]
  `);
});

const TASKS = [
  task("api/a", { tags: ["fast"], split: "train" }),
  task("api/b", { tags: ["slow"], expensive: true }),
  task("web[1]", { tags: ["fast"] }),
];

test.each([
  [{}, ["api/a", "web[1]"]],
  [{ expensive: true }, ["api/a", "api/b", "web[1]"]],
  [{ ids: ["api/*"] }, ["api/a"]],
  [{ ids: ["api/b", "web[1]"] }, ["api/b", "web[1]"]],
  [{ tags: ["fast"], splits: ["holdout"] }, ["web[1]"]],
])("the filter %j", (filter, ids) => {
  expect(idsOf(selectTasks(TASKS, filter))).toEqual(ids);
});

test.each([
  [{ ids: ["api/aa"] }, /No task has the id "api\/aa" \(did you mean "api\/a"/],
  [{ tags: ["fats"] }, /No task has the tag "fats"/],
  [{ tags: ["slow"] }, /marked expensive/],
  [{ splits: ["sealed"] }, /No task meets/],
])("the filter %j is refused", (filter, message) => {
  expect(() => selectTasks(TASKS, filter)).toThrow(message);
});

test("a larger count holds a smaller one, spread over the corpus", () => {
  const tasks = numbered("t", 100).map((id) => task(id));
  const few = idsOf(selectTasks(tasks, { count: 5 }));
  expect(few).toHaveLength(5);
  expect(few).not.toEqual(numbered("t", 5));
  expect(idsOf(selectTasks(tasks, { count: 20 }))).toEqual(expect.arrayContaining(few));
});

const corpus = (train, holdout) => [
  ...numbered("t", train).map((id) => task(id, { split: "train" })),
  ...numbered("h", holdout).map((id) => task(id)),
  task("s", { split: "sealed" }),
];

test("six held-out tasks are enough when no proposer runs", () => {
  expect(splitForLoop(corpus(0, 6), { needsTrain: false })).toMatchObject({
    train: [],
    holdout: { length: 6 },
    sealed: { length: 1 },
  });
});

test.each([
  [0, 6, /^Add tasks: 1 with `split: train`/],
  [0, 7, /^Set `split: train` in one task, such as h0/],
  [4, 4, /^Set `split: holdout` in 2 .*t2, t3/],
  [1, 2, /^Add tasks: 4 with `split: holdout`\./],
])("%i train and %i held-out tasks are refused, with the remedy", (train, holdout, hint) => {
  expect(() => splitForLoop(corpus(train, holdout), { needsTrain: true })).toThrow(
    expect.objectContaining({ code: "corpus-too-small", hint: expect.stringMatching(hint) }),
  );
});
