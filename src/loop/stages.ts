import { benchmark } from "../benchmark/benchmark.ts";
import { freezeTest } from "../benchmark/freeze.ts";
import { sightingsOf } from "../benchmark/observe.ts";
import { shownTask } from "../corpus/twins.ts";
import type { Arm } from "../domain/arm.ts";
import { armDigest } from "../domain/arm.ts";
import type { Bundle } from "../domain/bundle.ts";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { type FrozenTest, type Generation, type NotebookEntry, stampOf } from "../domain/generation.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import { type Overlay, withOverlay } from "../domain/overlay.ts";
import { withoutNamesakes } from "../domain/skills.ts";
import { buildBundle } from "../evidence/bundle.ts";
import { gatherCases } from "../evidence/gather.ts";
import { chainOf } from "../gate/chain.ts";
import { verdictsBehind } from "../promotion/lineage.ts";
import { type Tested, type Untested, writeRecord } from "../promotion/record.ts";
import { flagsOf } from "../propose/guards.ts";
import type { Proposal } from "../propose/propose.ts";
import { bundleFolder, bundlesIn, readBundle } from "../store/bundles.ts";
import { writeDurably, writeJson } from "../store/durable.ts";
import { writeTextFolder } from "../store/exact.ts";
import { generationFiles, readTest, saveGeneration } from "../store/generations.ts";
import { readLearnings } from "../store/learnings.ts";
import { readOverlay, writeOverlay } from "../store/overlays.ts";
import { type Loop, readDecisions } from "./context.ts";
import { addSpent, pairScores, spentOn } from "./outcome.ts";
import { notebookFor, precedentOf } from "./precedent.ts";
import { objectionToTesting } from "./resume.ts";
import { proposeInRounds } from "./rounds.ts";

/** The steps of one generation. Each stores what it made before the next begins. */
export class Stages {
  private readonly files;

  constructor(
    private readonly loop: Loop,
    private generation: Generation,
    private readonly incumbent: Incumbent,
    private readonly arm: Arm,
  ) {
    this.files = generationFiles(loop.rig.project.home, generation.id);
  }

  async propose(): Promise<Proposal> {
    const { rig } = this.loop;
    const { incumbent, arm } = this;
    const { id, uid } = this.generation;
    const { config } = rig.project;
    const proposer = await rig.armOf("proposer", incumbent.targets, config.proposer ?? config.agent);
    const proposal = await proposeInRounds(this.loop, {
      ...{ id, uid, incumbent, arm, proposer },
      notebook: await notebookFor(this.loop, this.generation),
      stageEvidence: (...round) => this.stageEvidence(...round),
    });
    await this.freeze(proposal, { proposer: stampOf(proposer, rig.host.redact) });
    return proposal;
  }

  private async stageEvidence(round: number, arm: Arm, notebook: NotebookEntry[]): Promise<Bundle> {
    const { rig, train, holdout, taskUse } = this.loop;
    const staged = bundlesIn(this.files, this.generation)[round - 1];
    if (staged) return readBundle(staged.folder, staged.digest);
    const learnings = await readLearnings(rig.project.home);
    const cases = await gatherCases(rig, arm, train, this.generation.uid);
    const limits = rig.project.config.evidence;
    const bundle = await buildBundle({ cases, learnings, notebook }, limits, {
      blobs: rig.blobs,
      redact: rig.host.redact,
    });
    await taskUse.train(
      cases.map(({ task }) => shownTask(task)),
      holdout.map(shownTask),
    );
    await writeTextFolder(bundleFolder(this.files, round), bundle.files);
    const { laterBundles = [] } = this.generation;
    await this.save(round === 1 ? { bundle: bundle.digest } : { laterBundles: [...laterBundles, bundle.digest] });
    return bundle;
  }

  /** Fixes the overlay under its digest, before any trial of it. */
  async freeze(proposal: Proposal, facts: Partial<Generation> = {}): Promise<void> {
    const { targets } = this.incumbent;
    await writeDurably(this.files.proposal, `${proposal.text}\n`);
    await writeJson(this.files.tries, { schemaVersion: 1, tries: proposal.tries });
    if (proposal.kind === "no-candidate") return this.save(facts);
    const { overlay, idea } = proposal;
    await writeOverlay(this.files.overlay, overlay);
    const candidate = {
      targets: digestOfJson(withOverlay(targets, overlay)),
      overlay: digestOfJson(overlay),
      idea,
      flags: flagsOf(targets, overlay).map(this.loop.rig.host.redact),
      spent: await this.spent(""),
    };
    await this.save({ ...facts, candidate });
    this.loop.rig.onEvent({ type: "note", text: `Candidate: ${idea}` });
  }

  async frozenCandidate(): Promise<{ kind: "candidate"; overlay: Overlay } | undefined> {
    if (!this.generation.candidate) return undefined;
    const overlay = await readOverlay(this.files.overlay);
    if (digestOfJson(overlay) === this.generation.candidate.overlay) return { kind: "candidate", overlay };
    throw new UserError({
      code: "overlay-changed",
      message: `${this.files.overlay} was edited after it was frozen.`,
      hint: `Undo the edit, or move it to overlays/, delete ${this.files.folder} and pass it with --overlay.`,
    });
  }

  async precedent(): Promise<Generation | undefined> {
    return (await this.frozenTest()) ? undefined : precedentOf(this.loop, this.generation);
  }

  /** Why no test of the candidate could lead to an apply, now that people have had time to decide. */
  async objection(overlay: Overlay): Promise<string | undefined> {
    await readDecisions(this.loop);
    return objectionToTesting(this.generation, { base: this.incumbent.targets, overlay }, this.loop);
  }

  private frozenTest(): Promise<FrozenTest | undefined> {
    return readTest(this.loop.project.home, this.generation);
  }

  async benchmark(overlay: Overlay): Promise<Tested> {
    const { rig, corpus, holdout, present, taskUse } = this.loop;
    const { uid } = this.generation;
    const base = this.incumbent.targets;
    const changed = { ...this.arm, name: "candidate", targets: withOverlay(base, overlay) };
    const [incumbent, candidate] = withoutNamesakes([this.arm, changed]);
    const arms = { incumbent, candidate };
    const sightings = sightingsOf(this.incumbent, overlay);
    let test = await this.frozenTest();
    // An open test keeps a task that has retired to train since: it was still unseen when the candidate was written.
    const tasks = test ? await present.tasks(test.tasks) : holdout;
    if (!test) {
      const chain = chainOf(verdictsBehind(this.incumbent, this.loop));
      const judged = await taskUse.judge(holdout, uid);
      test = await freezeTest(rig, {
        arms,
        tasks,
        corpus,
        changed: Object.keys(sightings),
        chain,
        judged,
        policy: rig.project.config.gate,
      });
      await writeJson(this.files.test, test);
    }
    // Both arms' earlier trials count towards what this generation has spent.
    await Promise.all(Object.values(arms).map((arm) => rig.trials.ofArm(armDigest(arm))));
    rig.onEvent({ type: "stage", name: "test" });
    const { verdict, lines } = await benchmark(rig, {
      uid,
      test,
      arms,
      tasks,
      file: this.files.trials,
      sightings,
    });
    return { base, overlay, test, lines, verdict };
  }

  async record(finding: Tested | Untested): Promise<Generation> {
    const record = await writeRecord(this.loop.rig.project, this.generation, finding);
    const { decision, reasons, verdict, createdAt, expiresAt } = record;
    const closed = decision !== "insufficient_evidence" || (verdict?.decision === decision && verdict.closed);
    const before = this.generation.candidate?.spent;
    const spent = before ? addSpent(before, await this.spent("-test")) : await this.spent("");
    const scores = "lines" in finding ? pairScores(finding.lines) : undefined;
    await this.save({ outcome: { closed, decision, reasons, verdict, createdAt, expiresAt, spent, scores } });
    return this.generation;
  }

  async repeat(precedent: Generation): Promise<Generation> {
    const { id, outcome } = precedent;
    // Whoever offers a declined promotion by hand wants it after all.
    const { proposer, offered } = this.generation;
    if (!proposer && this.loop.promotions.get(id)?.state === "declined") {
      await this.store({ ...precedent, dismissedAt: undefined, offered });
    }
    const reasons = [
      `Generation ${id} has already judged this candidate, and its verdict stands.`,
      ...(outcome?.reasons ?? []),
    ];
    const spent = await this.spent("");
    await this.save({
      repeats: id,
      outcome: outcome && { ...outcome, reasons, verdict: undefined, scores: undefined, spent },
    });
    return this.generation;
  }

  private async spent(stage: string) {
    return spentOn(await this.loop.rig.trials.named(this.generation.uid + stage));
  }

  private async save(facts: Partial<Generation>): Promise<void> {
    this.generation = { ...this.generation, ...facts };
    await this.store(this.generation);
  }

  private async store(generation: Generation): Promise<void> {
    this.loop.history.set(generation.id, await saveGeneration(this.loop.rig.project.home, generation));
  }
}
