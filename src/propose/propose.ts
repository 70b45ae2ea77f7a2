import type { Arm } from "../domain/arm.ts";
import { findingsOf } from "../domain/bundle.ts";
import type { NotebookEntry, Try } from "../domain/generation.ts";
import { diffOf, gistOf, type Overlay } from "../domain/overlay.ts";
import type { PinnedTask } from "../domain/task.ts";
import { clip } from "../domain/words.ts";
import type { Rig } from "../trial/rig.ts";
import { type Answer, askProposer, type Question } from "./ask.ts";
import { type Assignment, claimsOf, ideaOf } from "./prompt.ts";
import { type Runner, race } from "./race.ts";
import { type Rules, vetEdits } from "./vet.ts";

export interface Brief extends Question {
  rules: Rules;
  notebook: NotebookEntry[];
  /** The incumbent under the agent, and the tasks on which candidates race against it. */
  arm: Arm;
  train: PinnedTask[];
}

/** `text` is for the reviewer, and `tries` are for the notebook. */
export type Proposal = { text: string; tries: Try[] } & (
  | { kind: "candidate"; overlay: Overlay; idea: string }
  | { kind: "no-candidate"; reasons: string[] }
);

interface Offer extends Runner {
  text: string;
  /** Why it cannot go on. */
  setback?: string;
  /** What a repair round is told, if the overlay is invalid. */
  repair?: Assignment["repair"];
}

/** Has the proposer write one candidate or several, and gives the one that should face the gate. */
export async function propose(rig: Rig, brief: Brief): Promise<Proposal> {
  const { candidates } = rig.project.config.race;
  const { causes } = findingsOf(brief.bundle);
  const { targets } = brief.incumbent;
  const retry = brief.notebook.some(wasRejected);
  rig.onEvent({ type: "stage", name: "proposal", trials: candidates });
  const proposals = await Promise.all(
    Array.from({ length: candidates }, (_offer, index) =>
      offersOf(rig, brief, { index, retry, ...(candidates > 1 && { focus: causes[index] }) }),
    ),
  );

  const offers = proposals.flat();
  const valid = offers.filter(({ setback }) => !setback);
  const runners = [...new Map(valid.map((offer) => [gistOf(targets, offer.overlay), offer])).values()];
  const allows = async (overlay: Overlay) => (await vetEdits(overlay, brief.rules)).problems.length === 0;
  const won =
    runners.length > 1
      ? await race(rig, runners, { uid: brief.uid, incumbent: brief.arm, train: brief.train, allows })
      : runners[0] && { overlay: runners[0].overlay, winners: runners };

  const tryOf = (overlay: Overlay, idea: string, setback?: string): Try => ({
    idea,
    gist: gistOf(targets, overlay),
    diff: rig.host.redact(clip(diffOf(targets, overlay), 8000)),
    ...(setback && { setback }),
  });
  const losers = [...offers.filter(({ setback }) => setback), ...runners].filter(
    (offer) => !won?.winners.includes(offer),
  );
  const setbackOf = ({ setback }: Offer): string => setback ?? "It did not win the race on train tasks.";
  const tries = losers
    .filter(({ overlay }) => Object.keys(overlay).length > 0)
    .map((offer) => tryOf(offer.overlay, ideaOf(offer.text), setbackOf(offer)));
  const text = (won?.winners ?? offers).map((offer) => offer.text.trim()).join("\n\n---\n\n");
  if (!won) return { kind: "no-candidate", reasons: [...new Set(losers.map(setbackOf))], text, tries };

  const idea = won.winners.map((winner) => ideaOf(winner.text)).join("; ");
  return { kind: "candidate", overlay: won.overlay, idea, text, tries: [...tries, tryOf(won.overlay, idea)] };
}

/** One proposal's candidates, with one round of repair if all are invalid. */
async function offersOf(rig: Rig, brief: Brief, assignment: Assignment): Promise<Offer[]> {
  const answers = await askProposer(rig, brief, assignment);
  const offers = await Promise.all(answers.map((answer) => offerOf(answer, brief, assignment)));
  const repair = offers.every((offer) => offer.repair) && offers[0]?.repair;
  if (!repair || assignment.repair) return offers;

  rig.onEvent({ type: "note", text: `Asking the proposer to repair its overlay. ${repair.problems[0]}` });
  return offersOf(rig, brief, { ...assignment, repair });
}

async function offerOf(answer: Answer, brief: Brief, assignment: Assignment): Promise<Offer> {
  const draft = await vetEdits(answer.edits, brief.rules);
  const { overlay } = draft;
  const offer = { overlay, text: answer.text, claims: [...claimsOf(answer.text), ...(assignment.focus?.tasks ?? [])] };
  if (answer.failure) return { ...offer, setback: answer.failure };

  const problems = [...answer.problems, ...draft.problems];
  if (problems.length === 0 && Object.keys(overlay).length === 0) {
    return { ...offer, setback: "The proposer changed nothing: its overlay is identical to the incumbent." };
  }
  const gist = gistOf(brief.incumbent.targets, overlay);
  const rejected = brief.notebook.find((entry) => entry.gist === gist && wasRejected(entry));
  if (rejected && problems.length === 0)
    problems.push(`The same edit was rejected in generation ${rejected.generation}.`);
  if (problems.length === 0) return offer;
  const repair = { problems: problems.slice(0, 10), diff: diffOf(brief.incumbent.targets, answer.edits) };
  return { ...offer, repair, setback: `The overlay is invalid. ${repair.problems.join(" ")}` };
}

const wasRejected = ({ stands, setback, decision }: NotebookEntry): boolean =>
  stands && (setback !== undefined || decision === "keep_incumbent");
