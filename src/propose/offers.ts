import type { NotebookEntry } from "../domain/generation.ts";
import { diffOf, gistOf, type Overlay } from "../domain/overlay.ts";
import type { TrialServices } from "../runner/services.ts";
import { type Answer, askProposer, type Question } from "./ask.ts";
import type { Draft } from "./overlay.ts";
import { type Assignment, claimsOf } from "./prompt.ts";
import type { Runner } from "./race.ts";

export interface Call extends Question {
  notebook: NotebookEntry[];
  vet(edits: Overlay): Promise<Draft>;
}

export interface Offer extends Runner {
  text: string;
  /** Why it cannot go on. */
  setback?: string;
  /** What a repair round is told, if the overlay is invalid. */
  repair?: Assignment["repair"];
}

/** One proposal's candidates, with one round of repair if all are invalid. */
export async function offersOf(services: TrialServices, call: Call, assignment: Assignment): Promise<Offer[]> {
  const answers = await askProposer(services, call, assignment);
  const offers = await Promise.all(answers.map((answer) => offerOf(answer, call, assignment)));
  const repair = offers.every((offer) => offer.repair) && offers[0]?.repair;
  if (!repair || assignment.repair) return offers;

  services.onEvent({ type: "note", text: `Asking the proposer to repair its overlay. ${repair.problems[0]}` });
  return offersOf(services, call, { ...assignment, repair });
}

async function offerOf(answer: Answer, { vet, incumbent, notebook }: Call, assignment: Assignment): Promise<Offer> {
  const draft = await vet(answer.edits);
  const { overlay } = draft;
  const diff = diffOf(incumbent.targets, answer.edits);
  const claims = [...claimsOf(answer.text), ...(assignment.focus?.tasks ?? [])];
  const offer = { overlay, text: answer.text, claims, size: diff.length };
  if (answer.failure) return { ...offer, setback: answer.failure };

  const problems = [...answer.problems, ...draft.problems];
  if (problems.length === 0 && Object.keys(overlay).length === 0) return { ...offer, setback: NO_CHANGE };
  const gist = gistOf(incumbent.targets, overlay);
  const rejected = notebook.find((entry) => entry.gist === gist && wasRejected(entry));
  if (rejected && problems.length === 0)
    problems.push(`The same edit was rejected in generation ${rejected.generation}.`);
  if (problems.length === 0) return offer;
  const repair = { problems: problems.slice(0, 10), diff };
  return { ...offer, repair, setback: `The overlay is invalid. ${repair.problems.join(" ")}` };
}

export const NO_CHANGE = "The proposer changed nothing: its overlay is identical to the incumbent.";

export const wasRejected = ({ stands, setback, spare, decision }: NotebookEntry): boolean =>
  stands && !spare && (setback !== undefined || decision === "keep_incumbent");
