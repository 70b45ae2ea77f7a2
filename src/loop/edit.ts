import { armDigest } from "../domain/arm.ts";
import { digestOfJson } from "../domain/digest.ts";
import { describeScreening, type EditGoal, type ProposedEditFacts, type TrainScore } from "../domain/edit.ts";
import { type Generation, type NotebookEntry, tryOf } from "../domain/generation.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import { overlayBetween, withOverlay } from "../domain/overlay.ts";
import { laidTargets } from "../domain/skill-scope.ts";
import { clip } from "../domain/words.ts";
import { readHeldOut } from "../evidence/held-out.ts";
import { addedBy } from "../evidence/task-files.ts";
import type { Untested } from "../promotion/record.ts";
import { askForEdit, type ProposedEdit } from "../propose/ask.ts";
import { type Rules, vetEdits } from "../propose/vet.ts";
import { chooseTest } from "../screen/choose.ts";
import type { Knowledge } from "../screen/knowledge.ts";
import { screenEdit } from "../screen/screen.ts";
import { type Bundle, findingsOf } from "../store/bundles.ts";
import { writeEdit } from "../store/generations.ts";
import type { OpenGeneration } from "./begin.ts";
import type { RunContext } from "./context.ts";
import type { Offer } from "./handwritten.ts";
import { writeTry } from "./notebook.ts";
import { refusedEdits, type Staged } from "./staged.ts";
import { armWith, trainRunner } from "./train-trials.ts";
import { type Training, whyUntested } from "./training.ts";
import { unloadedText } from "./unloaded-text.ts";

type VettingParts = Pick<RunContext, "services" | "corpus" | "promotions">;

const rulesFor = ({ services, corpus, promotions }: VettingParts, incumbent: Incumbent, staged: Staged): Rules => ({
  incumbent,
  limits: services.project.config.overlay,
  tasks: corpus,
  redact: services.host.redact,
  declined: refusedEdits(promotions, staged),
});

/** Asks the proposer for one edit of the staged text. The limits on an overlay hold for all staged edits together. */
export async function proposeEdit(
  loop: VettingParts & Pick<RunContext, "train">,
  { log, incumbent: base }: OpenGeneration,
  { staged }: Training,
  { bundle, notebook, goal }: { bundle: Bundle; notebook: NotebookEntry[]; goal: EditGoal },
): Promise<ProposedEdit> {
  const { services } = loop;
  const { project, armOf, onEvent } = services;
  const incumbent = { ...base, targets: staged.targets };
  const rules = rulesFor(loop, incumbent, staged);
  const work = workIn(bundle, notebook);
  const { copy } = findingsOf(bundle);
  const copied = loop.train.find(({ id }) => id === copy);
  onEvent({ type: "stage", name: "proposal", trials: 1 });
  return askForEdit(services, {
    owner: log.facts.uid,
    name: "propose",
    proposer: await armOf("proposer", staged.targets, project.config.proposer),
    incumbent,
    copy: copied && (await (await readHeldOut(services.host, loop.corpus)).copyOf(copied)),
    bundle,
    notebook,
    focus: goal.source ? [goal.source] : undefined,
    async vet(edits) {
      const vetted = await vetEdits(edits, { ...rules, work });
      const edit = { targets: staged.targets, overlay: vetted.overlay };
      if (vetted.problems.length === 0) vetted.problems.push(...(await unloadedText(services, loop.train[0], edit)));
      if (vetted.problems.length > 0 || staged.edits.length === 0) return vetted;
      const whole = overlayBetween(base.targets, withOverlay(staged.targets, vetted.overlay));
      return { ...vetted, problems: (await vetEdits(whole, { ...rules, incumbent: base })).problems };
    },
  });
}

/** The lines that the bundle's patches add, but for those that an agent copied out of an earlier edit. */
function workIn({ files }: Bundle, notebook: NotebookEntry[]): string[] {
  const addedLines = (diff: string): string[] => [...addedBy(diff).values()].join("").split("\n");
  const offered = new Set(notebook.flatMap(({ diff }) => addedLines(diff)));
  return Object.entries(files)
    .filter(([path]) => path.endsWith("/patch.diff"))
    .map(([, patch]) =>
      addedLines(patch)
        .filter((line) => !offered.has(line))
        .join("\n"),
    );
}

/** Screens the edit on the train tasks that it bears on. Once its fate is in the log, a kept edit is staged. */
export async function screenAndStage(
  { services, train }: Pick<RunContext, "services" | "train">,
  { log, files, arm: incumbent }: OpenGeneration,
  { staged, knowledge }: Training,
  goal: EditGoal,
  { overlay, text, title, rationale, claims, unfair, setback, unfinished }: ProposedEdit,
): Promise<void> {
  const { host, onEvent } = services;
  const edit: ProposedEditFacts = { title, rationale, setback, unfinished, ...(unfair.length > 0 && { unfair }) };
  for (const { task, reason } of unfair)
    onEvent({ type: "note", text: `The proposer calls the train task ${task} unfair, so it is left out: ${reason}` });
  if (!setback) {
    onEvent({ type: "note", text: `Edit: ${edit.title}` });
    onEvent({ type: "stage", name: "screen" });
    const targets = withOverlay(staged.targets, overlay);
    const arm = armWith(incumbent, "edit", targets);
    const run = trainRunner(services, { owner: log.facts.uid, stage: "screen" }, arm, train);
    const screening = await screenEdit(
      knowledge,
      claimedGoal(knowledge, goal, claims),
      async (id) => (await run([id]))[0] as TrainScore,
    );
    edit.screening = { ...screening, text: digestOfJson(laidTargets(targets, incumbent.only)), arm: armDigest(arm) };
    await writeEdit(files, { base: staged.targets, overlay });
  }
  const isEmpty = Object.keys(overlay).length === 0;
  await writeTry(files, text, isEmpty ? undefined : tryOf(staged.targets, overlay, edit.title, host.redact));
  await log.note({ edit });
}

/** A proposer may have fixed another failure than the one that it was given. Then the first that it names is the source. */
function claimedGoal({ tasks }: Knowledge, goal: EditGoal, named: string[]): EditGoal {
  const claims = [...new Set(named)].filter((id) => tasks.has(id));
  const isOwn = goal.aim === "cost" || claims.includes(goal.source ?? "");
  const other = isOwn ? undefined : claims.find((id) => (tasks.get(id)?.last ?? 1) < 1);
  return { ...goal, source: other ?? goal.source, claims };
}

/** The staged edits as a candidate, if they are worth a test now, and else what the generation has to say. */
export async function offerStaged(
  loop: VettingParts,
  { log, incumbent }: OpenGeneration,
  { staged, knowledge }: Training,
  isLast: boolean,
): Promise<Offer | Untested> {
  const { edit } = log.facts;
  const { edits, targets } = staged;
  const test = chooseTest(knowledge, isLast);
  const overlay = overlayBetween(incumbent.targets, targets);
  let waiting = whyUntested(staged, knowledge, test);
  if (test.worthTesting && Object.keys(overlay).length > 0) {
    // Tasks and limits may have changed since each edit was vetted.
    const { problems } = await vetEdits(overlay, rulesFor(loop, incumbent, staged));
    if (problems.length === 0)
      return { overlay, edits, aim: test.aim, idea: clip(edits.map(({ title }) => title).join("; "), 600) };
    waiting = `The staged edits cannot be tested. ${problems[0]} Take the edit out with \`evolve drop\`.`;
  }
  return {
    decision: edit?.screening?.fate === "kept" ? "insufficient_evidence" : "keep_incumbent",
    reasons: [describeFate(edit), ...(waiting ? [waiting] : [])],
    closed: true,
  };
}

export function describeFate(edit: Generation["edit"]): string {
  if (!edit?.screening) return edit?.setback ?? "No edit was requested, because no failing train task looks worth one.";
  return `The edit was ${edit.screening.fate === "kept" ? "staged" : "dropped"}. ${describeScreening(edit.screening)}`;
}
