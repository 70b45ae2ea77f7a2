import type { NotebookEntry } from "../domain/generation.ts";
import { diffOf, gistOf, type Overlay } from "../domain/overlay.ts";
import { isOneTurn } from "../domain/race.ts";
import { claimsOf } from "./answer.ts";
import { type ProposerJob, type ProposerServices, runProposer } from "./ask.ts";
import type { VettedOverlay } from "./overlay.ts";

export interface EditRequest extends ProposerJob {
  notebook: NotebookEntry[];
  vet(edits: Overlay): Promise<VettedOverlay>;
}

export interface ProposedEdit {
  overlay: Overlay;
  /** The proposer's account of it, for the reviewer. */
  text: string;
  /** The ids of the train tasks that it is meant to fix. */
  claims: string[];
  /** Why it cannot be tried. */
  setback?: string;
  /** The proposer crashed or ran into a cap. */
  unfinished?: true;
}

/** Asks the proposer for one edit, and once more if that breaks a rule. */
export async function askForEdit(services: ProposerServices, request: EditRequest): Promise<ProposedEdit> {
  const { incumbent, notebook, focus = [], proposer } = request;
  const answer = await runProposer(services, request);
  const { text } = answer;
  const claims = [...claimsOf(text), ...focus];
  if ("failure" in answer) return { overlay: {}, text, claims, setback: answer.failure, unfinished: true };

  const { overlay, problems: broken } = await request.vet(answer.edits);
  const edit = { overlay, text, claims };
  const problems = [...answer.problems, ...broken].slice(0, 10);
  if (problems.length === 0) {
    if (Object.keys(overlay).length === 0) return { ...edit, setback: NO_CHANGE };
    const gist = gistOf(incumbent.targets, overlay);
    const rejected = notebook.find((entry) => entry.gist === gist && wasRejected(entry));
    if (!rejected) return edit;
    problems.push(`The same edit was rejected in generation ${rejected.generation}.`);
  }
  if (request.repair) return { ...edit, setback: `The overlay is invalid. ${problems.join(" ")}` };

  services.onEvent({ type: "note", text: `Asking the proposer to repair its overlay. ${problems[0]}` });
  const attempt = isOneTurn(proposer.agent) ? text : diffOf(incumbent.targets, answer.edits);
  return askForEdit(services, { ...request, repair: { problems, attempt } });
}

export const NO_CHANGE = "The proposer changed nothing: its overlay is identical to the incumbent.";

export const wasRejected = ({ stands, setback, spare, decision }: NotebookEntry): boolean =>
  stands && !spare && (setback !== undefined || decision === "keep_incumbent");
