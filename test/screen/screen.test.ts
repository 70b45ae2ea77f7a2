import { expect, test } from "vitest";
import { describeScreening } from "../../src/domain/edit.ts";
import { seededRandom } from "../../src/domain/random.ts";
import { chooseGoal, chooseTest, hasWork } from "../../src/screen/choose.ts";
import { Knowledge } from "../../src/screen/knowledge.ts";
import { learnFrom, screenEdit } from "../../src/screen/screen.ts";

const IDS = Array.from({ length: 24 }, (_, at) => `t${at}`);
const among = (count) => (task) => IDS.indexOf(task) < count;

/** Surveys a text, and screens an edit of it. Each is a function from a task to a trial's score and cost. */
async function screened(before, after, claims = []) {
  const knowledge = new Knowledge(IDS);
  const goal = await chooseGoal(knowledge, 24, async (tasks) => tasks.map((task) => ({ task, ...before(task) })));
  const screening = await screenEdit(knowledge, { ...goal, claims }, async (task) => ({ task, ...after(task) }));
  learnFrom(knowledge, screening);
  return { ...screening, knowledge };
}

test.each([
  [0, 1],
  [0.5, 1],
  [0.25, 0.5],
  [0.6, 0.8],
  [0.8, 1],
])("an edit that takes its tasks from %d to %d is kept, and one that leaves them is not", async (low, high) => {
  const before = (task) => ({ score: among(12)(task) ? low : 1 });
  const after = (task) => (among(3)(task) ? { score: high } : before(task));
  expect((await screened(before, after, IDS.slice(0, 3))).fate).toBe("kept");
  const useless = await screened(before, before, IDS.slice(0, 3));
  expect(useless.fate).toBe("useless");
  expect(useless.scores.length).toBeLessThanOrEqual(low > 0.5 ? 14 : 5);
});

test("noisy graded scores are learnt to be noisy, so that few useless edits are kept", async () => {
  const random = seededRandom(2);
  const noisy = () => ({ score: [1, 2, 3].filter(() => random() < 0.5).length / 3 });
  const { knowledge } = await screened(noisy, noisy, IDS.slice(0, 4));
  const fates = [];
  for (let edits = 0; edits < 40; edits++) {
    const goal = await chooseGoal(knowledge, 24, async (tasks) => tasks.map((task) => ({ task, ...noisy() })));
    const screening = await screenEdit(
      knowledge,
      { ...goal, claims: IDS.slice(edits % 20, (edits % 20) + 4) },
      async (task) => ({ task, ...noisy() }),
    );
    learnFrom(knowledge, screening);
    fates.push(screening.fate);
  }
  expect(knowledge.gradedWeight).toBeLessThan(5);
  expect(fates.filter((fate) => fate === "kept").length).toBeLessThan(10);
});

test("a task that only faults in a screen is asked once, is no score of 0, and costs its source no try", async () => {
  const { knowledge, ...screening } = await screened(
    () => ({ score: 0 }),
    () => ({}),
    ["t1"],
  );
  expect(screening.scores.map(({ task }) => task).sort()).toEqual(["t0", "t1"]);
  expect(describeScreening(screening)).toMatch(/could not be tried/);
  expect(knowledge.tasks.get("t0")).toMatchObject({ tries: 0, setAside: true });
});

test("an edit that claims every task and fixes half is kept, even if its source is not among them", async () => {
  const after = (task) => ({ score: IDS.indexOf(task) % 4 >= 2 ? 1 : 0 });
  const { fate, knowledge } = await screened(() => ({ score: 0 }), after, IDS);
  expect([fate, chooseTest(knowledge, false).worthTesting]).toEqual(["kept", true]);
});

test("an edit that claims nothing, and fixes another task than it was given, is kept for that task", async () => {
  const found = await screened(
    () => ({ score: 0 }),
    (task) => ({ score: Number(task === "t2") }),
  );
  expect(found).toMatchObject({ fate: "kept", source: "t2" });
});

test("an edit that helps none of its claims but its source is dropped", async () => {
  const after = (task) => ({ score: Number(task === "t0") });
  expect((await screened(() => ({ score: 0 }), after, IDS.slice(0, 6))).fate).toBe("useless");
});

test("a large edit goes to the gate at once although it claims nothing, and a small one waits", async () => {
  const before = (task) => ({ score: Number(!among(12)(task)) });
  const large = await screened(before, () => ({ score: 1 }));
  expect(chooseTest(large.knowledge, false)).toMatchObject({ aim: "quality", worthTesting: true });
  const small = await screened(before, (task) => (task === "t0" ? { score: 1 } : before(task)));
  expect([small.fate, chooseTest(small.knowledge, false).worthTesting]).toEqual(["kept", false]);
  large.knowledge.tested();
  expect(chooseTest(large.knowledge, true).worthTesting).toBe(false);
});

test("among noisy costs, most savings of 30% are kept and most useless edits are not", async () => {
  const random = seededRandom(1);
  const costing = (share) => () => ({ score: 1, cost: share * Math.exp(random() - 0.5) });
  const keptOf = async (share) => {
    const screens = await Promise.all(Array.from({ length: 100 }, () => screened(costing(1), costing(share))));
    return screens.filter(({ aim, fate }) => aim === "cost" && fate === "kept").length;
  };
  expect(await keptOf(0.7)).toBeGreaterThan(85);
  expect(await keptOf(1)).toBeLessThan(25);
});

test("scores that are nearly full get no proposal for quality", async () => {
  const knowledge = new Knowledge(IDS);
  const goal = await chooseGoal(knowledge, 24, async (tasks) => tasks.map((task) => ({ task, score: 0.97 })));
  expect([goal, hasWork(knowledge)]).toEqual([undefined, false]);
});

test("a small edit that fixes the last failures is tested without a run by hand", async () => {
  const passing = () => ({ score: 1 });
  const { knowledge } = await screened((task) => ({ score: Number(!among(3)(task)) }), passing, IDS.slice(0, 3));
  await chooseGoal(knowledge, 24, async (tasks) => tasks.map((task) => ({ task, score: 1 })));
  expect(chooseTest(knowledge, false)).toMatchObject({ needed: 0.04, worthTesting: true });
});

test("a task that no edit helps is given up, until something changes", async () => {
  const failing = (task) => ({ score: Number(!among(2)(task)) });
  const { knowledge } = await screened(failing, failing);
  for (let tries = 0; tries < 30 && hasWork(knowledge); tries++) {
    const goal = await chooseGoal(knowledge, 24, async () => []);
    learnFrom(knowledge, { ...goal, fate: "useless", scores: [] });
  }
  expect(hasWork(knowledge)).toBe(false);
  knowledge.retry();
  expect(hasWork(knowledge)).toBe(true);
});
