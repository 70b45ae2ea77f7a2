// Wires a simulated project to the code with which `evolve run` chooses tasks, keeps edits and calls the gate.

import { configSchema } from "../src/domain/config.ts";
import { policySchema } from "../src/domain/policy.ts";
import { openGate } from "../src/gate/gate.ts";
import { HISTORY_TRIALS } from "../src/loop/paired-test/freeze.ts";
import { chooseGoal, chooseTest, hasWork, policyForStaged } from "../src/screen/choose.ts";
import { Knowledge } from "../src/screen/knowledge.ts";
import { learnFrom, screenEdit } from "../src/screen/screen.ts";

const { trainTasks } = configSchema.shape.evidence.parse(undefined);
const policy = policyForStaged(policySchema.parse({}));

export default async function campaign(lab) {
  const knowledge = new Knowledge(lab.train);
  const run = (version, task) => ({ task, ...lab.run(version, task) });
  // In place of the trial store: each version's held-out trials.
  const trials = new Map();
  const trialsOf = (version) => trials.get(version) ?? trials.set(version, []).get(version);
  let live = [];
  let staged = live;

  function test(aim) {
    const recent = trialsOf(live).filter(({ night }) => lab.night() - night < policy.historyDays);
    const tasks = lab.held.map((id) => ({
      id,
      history: recent.filter(({ task }) => task === id).slice(-HISTORY_TRIALS),
    }));
    const gate = openGate({ tasks, policy, aim, seed: Math.floor(lab.random() * 2 ** 32) });
    for (let trial = gate.next(); trial; trial = gate.next()) {
      const version = trial.arm === "candidate" ? staged : live;
      const result = run(version, trial.task);
      trialsOf(version).push({ ...result, night: lab.night() });
      gate.record(trial, result);
    }
    knowledge.tested();
    if (gate.verdict().decision !== "promote") return;
    live = staged;
    lab.promote(live);
  }

  do {
    const byHand = lab.night() === lab.nights - 1;
    for (let left = lab.proposalsLeft(); left > 0; left--) {
      const goal = await chooseGoal(knowledge, trainTasks, async (tasks) => tasks.map((task) => run(staged, task)));
      if (goal?.source) {
        const edit = lab.propose(goal.source);
        const edited = [...staged, edit];
        const screening = await screenEdit(knowledge, { ...goal, claims: edit.claims }, async (task) =>
          run(edited, task),
        );
        learnFrom(knowledge, screening);
        if (screening.fate === "kept") staged = edited;
        // The lab's proposer offers no edit that aims at cost.
      } else if (goal) learnFrom(knowledge, { ...goal, fate: "useless", scores: [] });
      const { worthTesting, aim } = chooseTest(knowledge, byHand && (left === 1 || !hasWork(knowledge)));
      if (worthTesting) test(aim);
    }
  } while (lab.sleep());
}
