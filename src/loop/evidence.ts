import { shownTask } from "../corpus/twins.ts";
import type { NotebookEntry } from "../domain/generation.ts";
import { buildBundle } from "../evidence/bundle.ts";
import { gatherCases } from "../evidence/gather.ts";
import { type Bundle, bundleFolder, bundlesIn, readBundle } from "../store/bundles.ts";
import { writeTextFolder } from "../store/documents.ts";
import { readLearnings } from "../store/learnings.ts";
import type { OpenGeneration } from "./begin.ts";
import type { RunContext } from "./context.ts";

/** The bundle of a round, staged now or by an earlier process. */
export async function stageEvidence(
  { services, train, holdout, taskUse }: Pick<RunContext, "services" | "train" | "holdout" | "taskUse">,
  { log, files, arm }: OpenGeneration,
  round: number,
  notebook: NotebookEntry[],
): Promise<Bundle> {
  const staged = bundlesIn(files, log.facts)[round - 1];
  if (staged) return readBundle(staged.folder, staged.digest);
  const { project, blobs, host } = services;
  const learnings = await readLearnings(project.home);
  const limits = project.config.evidence;
  const cases = await gatherCases(services, { owner: log.facts.uid, arm, train }, limits);
  const bundle = await buildBundle({ cases, learnings, notebook }, limits, { blobs, redact: host.redact });
  await taskUse.train(
    cases.map(({ task }) => shownTask(task)),
    holdout.map(shownTask),
  );
  await writeTextFolder(bundleFolder(files, round), bundle.files);
  const { laterBundles = [] } = log.facts;
  await log.note(round === 1 ? { bundle: bundle.digest } : { laterBundles: [...laterBundles, bundle.digest] });
  return bundle;
}
