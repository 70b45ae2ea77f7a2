import type { Screening } from "../domain/edit.ts";
import type { Policy } from "../domain/policy.ts";
import type { Random } from "../domain/random.ts";
import type { WinGround } from "../domain/verdict.ts";
import { nextAlpha, riskAfter } from "../gate/campaign.ts";
import { openGate } from "../gate/gate.ts";
import { HISTORY_TRIALS } from "../loop/paired-test/freeze.ts";
import { chooseGoal, chooseTest, hasWork, policyForStaged } from "../screen/choose.ts";
import { Knowledge } from "../screen/knowledge.ts";
import { learnFrom, screenEdit } from "../screen/screen.ts";

type SimulatedScore = { score: number; cost: number };

/** All that a loop sees of a simulated project. A text is a list of edits, and `[]` is the one that it starts from. */
export interface Lab<Edit> {
  train: string[];
  held: string[];
  nights: number;
  random: Random;
  night(): number;
  proposalsLeft(): number;
  /** Ends the night. It is false after the last. */
  sleep(): boolean;
  run(text: Edit[], task: string): SimulatedScore;
  /** An edit for a train task that has failed. */
  propose(task: string): Edit;
  promote(text: Edit[]): void;
}

export interface NightSettings<Edit> {
  policy: Policy;
  trainTasks: number;
  onStaged?(text: Edit[], screening: Screening): void;
}

/**
 * Wires a simulated project to the code with which `evolve run` chooses tasks, keeps edits and calls the gate.
 * It decides nothing itself. The last night is a run by hand.
 */
export async function runNights<Edit extends { claims: string[] }>(
  lab: Lab<Edit>,
  { policy, trainTasks, onStaged }: NightSettings<Edit>,
): Promise<void> {
  const knowledge = new Knowledge(lab.train);
  const run = (text: Edit[], task: string) => ({ task, ...lab.run(text, task) });
  // In place of the trial store.
  const heldOutTrials: (SimulatedScore & { text: Edit[]; task: string; night: number })[] = [];
  let live: Edit[] = [];
  let staged = live;
  let risk = 0;

  function test(aim: WinGround, alpha: number): void {
    const recent = heldOutTrials.filter(({ text, night }) => text === live && lab.night() - night < policy.historyDays);
    const tasks = lab.held.map((id) => ({
      id,
      history: recent.filter(({ task }) => task === id).slice(-HISTORY_TRIALS),
    }));
    const seed = Math.floor(lab.random() * 2 ** 32);
    const gate = openGate({ tasks, policy: { ...policyForStaged(policy), alpha }, aim, seed });
    for (let trial = gate.next(); trial; trial = gate.next()) {
      const text = trial.arm === "candidate" ? staged : live;
      const result = run(text, trial.task);
      heldOutTrials.push({ ...result, text, night: lab.night() });
      gate.record(trial, result);
    }
    knowledge.tested();
    risk = riskAfter(risk, alpha);
    if (gate.verdict()?.decision !== "promote") return;
    live = staged;
    lab.promote(live);
  }

  do {
    const byHand = lab.night() === lab.nights - 1;
    for (let left = lab.proposalsLeft(); left > 0; left--) {
      const alpha = nextAlpha(risk, policy);
      if (!alpha) break;
      const goal = await chooseGoal(knowledge, trainTasks, async (tasks) => tasks.map((task) => run(staged, task)));
      if (goal?.source) {
        const edit = lab.propose(goal.source);
        const edited = [...staged, edit];
        const screening = await screenEdit(knowledge, { ...goal, claims: edit.claims }, async (id) => run(edited, id));
        learnFrom(knowledge, screening);
        if (screening.fate === "kept") {
          staged = edited;
          onStaged?.(staged, screening);
        }
        // The simulated proposer offers no edit that aims at cost.
      } else if (goal) learnFrom(knowledge, { ...goal, fate: "useless", scores: [] });
      const { worthTesting, aim } = chooseTest(knowledge, byHand && (left === 1 || !hasWork(knowledge)));
      if (worthTesting) test(aim, alpha);
    }
  } while (lab.sleep());
}
