import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { type FrozenTest, type TestLine, tryOf } from "../domain/generation.ts";
import { type Overlay, withOverlay } from "../domain/overlay.ts";
import type { SkillScope } from "../domain/skill-scope.ts";
import { laidTargets } from "../domain/skill-scope.ts";
import { withoutNamesakes } from "../domain/skills.ts";
import { some } from "../domain/words.ts";
import { chainOf, nextAlpha } from "../gate/campaign.ts";
import { verdictsBehind } from "../promotion/lineage.ts";
import type { Tested } from "../promotion/record.ts";
import { flagsOf } from "../propose/guards.ts";
import type { TrialServices } from "../runner/services.ts";
import { policyForStaged } from "../screen/choose.ts";
import { readOverlay, writeOverlay } from "../store/generations.ts";
import type { OpenGeneration } from "./begin.ts";
import type { RunContext, RunInputs } from "./context.ts";
import type { Offer } from "./handwritten.ts";
import { writeTry } from "./notebook.ts";
import { spentOn } from "./outcome.ts";
import { freezeTest } from "./paired-test/freeze.ts";
import { sightingsOf } from "./paired-test/observe.ts";
import { runPairedTest } from "./paired-test/run.ts";

/** Fixes the overlay under its digest, before any held-out trial of it. */
export async function freezeCandidate(
  { runner, host, onEvent }: Pick<TrialServices, "runner" | "host" | "onEvent">,
  { log, files, incumbent: { targets } }: OpenGeneration,
  { overlay, idea, edits, aim }: Offer,
): Promise<void> {
  if (!edits) await writeTry(files, `This is ${idea}.`, tryOf(targets, overlay, idea, host.redact));
  await writeOverlay(files.overlay, overlay);
  const candidate = {
    targets: digestOfJson(withOverlay(targets, overlay)),
    overlay: digestOfJson(overlay),
    idea,
    edits,
    aim,
    flags: [...flagsOf(targets, overlay).map(host.redact), ...(log.facts.only ? [describeScope(log.facts.only)] : [])],
    spent: spentOn(await runner.ownedBy(log.facts.uid)),
  };
  await log.note({ candidate });
  onEvent({ type: "note", text: `Candidate: ${idea}` });
}

const describeScope = ({ skill, leftOut }: SkillScope): string =>
  `It is measured on the tasks of ${skill} alone${leftOut.length > 0 ? `, and without ${some(leftOut, 3)}` : ""}.`;

export async function frozenOverlay({ log, files }: OpenGeneration): Promise<Overlay> {
  const overlay = await readOverlay(files.overlay);
  if (digestOfJson(overlay) === log.facts.candidate?.overlay) return overlay;
  throw new UserError({
    code: "overlay-changed",
    message: `${files.overlay} was edited after its test was set up.`,
    hint: `Undo the edit, or move it to overlays/, delete ${files.folder} and pass it with --overlay.`,
  });
}

/** Has the gate judge the frozen candidate on held-out tasks. */
export async function testCandidate(loop: RunContext, open: OpenGeneration, overlay: Overlay): Promise<Tested> {
  const { services, corpus, holdout, current, taskUse } = loop;
  const { log, arm } = open;
  const base = open.incumbent.targets;
  const [incumbent, candidate] = withoutNamesakes([
    arm,
    { ...arm, name: "candidate", targets: laidTargets(withOverlay(base, overlay), arm.only) },
  ]);
  const arms = { incumbent, candidate };
  const sightings = sightingsOf(open.incumbent, overlay);
  const stage = "test";
  const begun = log.tests.get(stage)?.frozen;
  // An open test keeps a task that has retired to train since: it was still unseen when the candidate was written.
  const tasks = begun ? await current.tasks(begun.tasks) : holdout;
  if (!begun) {
    const { edits, aim } = log.facts.candidate ?? {};
    const { gate } = loop.project.config;
    const policy = { ...(edits ? policyForStaged(gate) : gate), alpha: alphaFor(loop) };
    const chain = chainOf(verdictsBehind(open.incumbent, loop));
    const terms = { arms, tasks, corpus, changed: Object.keys(sightings), chain, policy, aim };
    await log.freeze(stage, await freezeTest(services, { ...terms, ...(await taskUse.judge(holdout, policy.alpha)) }));
  }
  services.onEvent({ type: "stage", name: stage });
  const verdict = await runPairedTest(services, { log, owner: log.facts.uid, stage, arms, tasks, sightings });
  const { frozen: test, lines } = log.tests.get(stage) as { frozen: FrozenTest; lines: TestLine[] };
  return { base, overlay, test, lines, verdict };
}

/** The error rate of the next test. Throws once the held-out tasks have used up `gate.lifetimeAlpha`. */
export function alphaFor({ project, holdout, taskUse }: Pick<RunInputs, "project" | "holdout" | "taskUse">): number {
  const alpha = nextAlpha(taskUse.useOf(holdout).risk, project.config.gate);
  if (alpha) return alpha;
  throw new UserError({
    code: "holdout-used-up",
    message: "The held-out tasks have used up gate.lifetimeAlpha, so no more changes can be tested on them.",
    hint: "Add held-out tasks, for example with `evolve corpus mine`, until most are new. You can move the old ones to `split: train`.",
  });
}
