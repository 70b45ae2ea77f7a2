import { armDigest } from "../domain/arm.ts";
import { digestOfJson } from "../domain/digest.ts";
import { type Generation, stampOf } from "../domain/generation.ts";
import { withOverlay } from "../domain/overlay.ts";
import { generationFiles, nextGenerationId, saveGeneration, writeBase } from "../store/generations.ts";
import { shortId } from "../store/run.ts";
import type { Loop } from "./context.ts";
import type { Handwritten } from "./handwritten.ts";
import { isFresh, type Lineage, lineageOf, pathTo } from "./lineage.ts";
import { objectionTo, testOf } from "./precedent.ts";
import { Stages } from "./stages.ts";

const NO_PATH = "The targets have changed since, or a promotion that it builds on has expired or been declined.";

/** The generation to run next: one that was left open, which comes before any new proposal, or else a new one. */
export async function beginGeneration(
  loop: Loop,
  ancestors: Generation[],
  handwritten?: Handwritten,
): Promise<{ id: string; stages: Stages }> {
  const { rig, tree } = loop;
  const open = await openGeneration(loop, ancestors.at(-1), handwritten);
  const lineage = open?.lineage ?? (await lineageOf(rig.project.home, tree, ancestors));
  const generation = open?.generation ?? (await newGeneration(loop, lineage, !handwritten));
  rig.onEvent({ type: "stage", generation: generation.id, name: open ? "carrying on" : "starting" });

  const stages = new Stages(
    loop,
    generation,
    lineage.incumbent,
    await rig.armOf("incumbent", lineage.incumbent.targets),
  );
  if (handwritten && !generation.candidate) await stages.freeze(handwritten);
  return { id: generation.id, stages };
}

/** Once the run has a promotion, only what builds on it can go on: anything else would drop that promotion. */
async function openGeneration(
  loop: Loop,
  promoted?: Generation,
  handwritten?: Handwritten,
): Promise<{ generation: Generation; lineage: Lineage } | undefined> {
  const { rig, tree, treeDigest, history } = loop;
  const wanted = handwritten && digestOfJson(withOverlay(tree.targets, handwritten.overlay));
  const fits = ({ candidate, proposer, incumbent }: Generation): boolean =>
    wanted
      ? incumbent === treeDigest && (candidate ? candidate.targets === wanted : !proposer)
      : Boolean(candidate ?? proposer) && (!promoted || incumbent === promoted.candidate?.targets);
  const newest = [...history.keys()].at(-1);

  for (const generation of [...history.values()].filter((one) => !one.outcome?.closed && fits(one)).reverse()) {
    const path = pathTo(generation, treeDigest, history);
    const lineage = path && (await lineageOf(rig.project.home, tree, path));
    const objection = lineage ? await objectionToGoingOn(loop, generation, lineage) : NO_PATH;
    // Its record need not carry the ancestors that have been applied meanwhile.
    if (lineage && !objection) return { generation: { ...generation, ancestors: path.map(({ id }) => id) }, lineage };
    if (generation.id === newest) {
      rig.onEvent({ type: "note", text: `Generation ${generation.id} is unfinished, and cannot go on. ${objection}` });
    }
  }
  return undefined;
}

async function objectionToGoingOn(loop: Loop, generation: Generation, lineage: Lineage): Promise<string | undefined> {
  const { lifeDays } = loop.rig.project.config.promotion;
  if (!isFresh(generation, lifeDays)) return "Its oldest trials are too old to rest a record on.";
  const test = await testOf(loop, generation);
  const objection = test && (await objectionTo(test, loop.present));
  const arm = await loop.rig.armOf("incumbent", lineage.incumbent.targets);
  return objection ?? (armDigest(arm) === generation.incumbentArm ? undefined : "The agent has changed since.");
}

async function newGeneration(
  { rig, history }: Loop,
  { incumbent, ancestors }: Lineage,
  proposed: boolean,
): Promise<Generation> {
  const { home, config } = rig.project;
  const id = await nextGenerationId(home);
  const proposer = proposed ? await rig.armOf("proposer", {}, config.proposer ?? config.agent) : undefined;
  await writeBase(generationFiles(home, id), incumbent.targets);
  const generation = await saveGeneration(home, {
    schemaVersion: 1,
    id,
    uid: shortId(),
    startedAt: new Date().toISOString(),
    simulated: rig.simulated,
    incumbent: digestOfJson(incumbent.targets),
    incumbentArm: armDigest(await rig.armOf("incumbent", incumbent.targets)),
    ancestors: ancestors.map((ancestor) => ancestor.id),
    proposer: proposer && stampOf(proposer, rig.host.redact),
  });
  history.set(id, generation);
  return generation;
}
