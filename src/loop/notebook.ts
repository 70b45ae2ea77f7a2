import { describeScreening } from "../domain/edit.ts";
import { type Generation, type NotebookEntry, type Try, triesSchema } from "../domain/generation.ts";
import type { Lineage } from "../promotion/lineage.ts";
import { generationsInScope } from "../promotion/lineage.ts";
import { readStored } from "../store/documents.ts";
import { writeDurably, writeJson } from "../store/durable.ts";
import { type GenerationFiles, generationFiles } from "../store/generations.ts";
import { isStillValid } from "./precedent.ts";
import type { Staged } from "./staged.ts";

/** The notebook goes back this many generations. */
const NOTEBOOK_GENERATIONS = 60;

/** Keeps the proposer's answer, and the diff that later proposers are shown. */
export async function writeTry(files: GenerationFiles, text: string, tried?: Try): Promise<void> {
  await writeDurably(files.proposal, `${text}\n`);
  await writeJson(files.tries, { schemaVersion: 1, tries: tried ? [tried] : [] });
}

/** What earlier generations tried, oldest first. */
export async function notebookFor(lineage: Lineage, generation: Generation, staged: Staged): Promise<NotebookEntry[]> {
  const { project, promotions } = lineage;
  const earlier = generationsInScope(lineage)
    .filter(({ id }) => id !== generation.id)
    .slice(-NOTEBOOK_GENERATIONS);
  const entries: NotebookEntry[] = [];
  const missed = new Set<Try["gist"]>();
  for (const one of earlier.filter(({ repeats, edit }) => edit || !repeats)) {
    const { id, edit } = one;
    const { tries = [] } = (await readStored(generationFiles(project.home, id).tries, triesSchema)) ?? {};
    const judge = edit ? earlier.findLast(({ candidate }) => candidate?.edits?.some((own) => own.id === id)) : one;
    const gone = staged.gone.find((own) => own.id === id)?.why;
    const why = gone ?? (promotions.get(id)?.state === "declined" && !edit ? "declined" : undefined);
    const { screening } = edit ?? {};
    const screened = screening && screening.fate !== "kept" ? describeScreening(screening) : undefined;
    // A screen in which every trial faulted says nothing against the edit.
    const wasUntried = screening?.scores.every(({ score }) => score === undefined);
    for (const tried of tries) {
      const isFirstMiss = screening?.fate === "useless" && (wasUntried || !missed.has(tried.gist));
      if (!wasUntried) missed.add(tried.gist);
      entries.push({
        setback: why ? SETBACKS[why] : (edit?.setback ?? screened),
        ...((isFirstMiss || why === "conflict") && { spare: true }),
        ...tried,
        generation: id,
        staged: staged.edits.some((own) => own.id === id),
        decision: judge?.outcome?.closed ? judge.outcome.decision : undefined,
        stands: one.incumbentArm === generation.incumbentArm && isStillValid(one, lineage),
      });
    }
  }
  return entries;
}

const SETBACKS = {
  dropped: "A reviewer dropped it.",
  declined: "A reviewer declined it.",
  conflict: "A person has since changed the same lines.",
  "written by hand": "A person has since written it in.",
};
