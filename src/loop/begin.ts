import { existsSync } from "node:fs";
import { basename } from "node:path";
import { armDigest } from "../domain/arm.ts";
import { digestOfJson } from "../domain/digest.ts";
import { type Generation, isLive, stampOf } from "../domain/generation.ts";
import { diffOf, gistOf, withOverlay } from "../domain/overlay.ts";
import { clip } from "../domain/words.ts";
import { invalidOverlay } from "../propose/overlay.ts";
import type { Proposal } from "../propose/propose.ts";
import { type Rules, vetEdits } from "../propose/vet.ts";
import { generationFiles, nextGenerationId, saveGeneration, writeBase } from "../store/generations.ts";
import { readOverlay } from "../store/overlays.ts";
import { shortId } from "../store/run.ts";
import type { Loop } from "./context.ts";
import { type Lineage, lineageOf, pathTo } from "./lineage.ts";
import { objectionTo, testOf } from "./precedent.ts";
import { Stages } from "./stages.ts";

export type Handwritten = Extract<Proposal, { kind: "candidate" }>;

/** The generation to run next: one that was left open, which comes before any new proposal, or else a new one. */
export async function beginGeneration(
  loop: Loop,
  ancestors: Generation[],
  handwritten?: Handwritten,
): Promise<{ id: string; stages: Stages }> {
  const { rig, tree } = loop;
  const open = await openGeneration(loop, handwritten);
  const lineage = open?.lineage ?? (await lineageOf(rig.project.home, tree, ancestors));
  const generation = open?.generation ?? (await newGeneration(loop, lineage, !handwritten));
  rig.onEvent({ type: "stage", generation: generation.id, name: open ? "carrying on" : "evidence" });

  const stages = new Stages(
    loop,
    generation,
    lineage.incumbent,
    await rig.armOf("incumbent", lineage.incumbent.targets),
  );
  if (handwritten && !generation.candidate) await stages.freeze(handwritten);
  return { id: generation.id, stages };
}

/** Reads `--overlay DIR`, and holds it to the rules for any overlay. */
export async function readHandwritten(folder: string, rules: Rules): Promise<Handwritten> {
  const invalid = (problems: string[]) => invalidOverlay(folder, problems);
  if (!existsSync(`${folder}/`)) throw invalid(["There is no such folder."]);
  const { overlay, problems } = await vetEdits(await readOverlay(folder), rules);
  if (problems.length > 0) throw invalid(problems);
  if (Object.keys(overlay).length === 0) throw invalid(["It changes nothing: it is identical to the incumbent."]);

  const { targets } = rules.incumbent;
  const idea = `the hand-written overlay ${basename(folder)}`;
  const tries = [{ idea, gist: gistOf(targets, overlay), diff: rules.redact(clip(diffOf(targets, overlay), 8000)) }];
  return { kind: "candidate", overlay, idea, text: `This is ${idea}.`, tries };
}

async function openGeneration(
  loop: Loop,
  handwritten?: Handwritten,
): Promise<{ generation: Generation; lineage: Lineage } | undefined> {
  const { rig, tree, treeDigest, history } = loop;
  const wanted = handwritten && digestOfJson(withOverlay(tree.targets, handwritten.overlay));
  const fits = ({ candidate, proposer, incumbent }: Generation): boolean =>
    wanted
      ? incumbent === treeDigest && (candidate ? candidate.targets === wanted : !proposer)
      : Boolean(candidate ?? proposer);
  const newest = [...history.keys()].at(-1);

  for (const generation of [...history.values()].filter((one) => !one.outcome?.closed && fits(one)).reverse()) {
    const path = pathTo(generation, treeDigest, history);
    const lineage = path && (await lineageOf(rig.project.home, tree, path));
    const objection = lineage ? await objectionToGoingOn(loop, generation, lineage) : "The targets have changed since.";
    if (lineage && !objection) return { generation, lineage };
    if (generation.id === newest) {
      rig.onEvent({ type: "note", text: `Generation ${generation.id} is unfinished, and cannot go on. ${objection}` });
    }
  }
  return undefined;
}

async function objectionToGoingOn(loop: Loop, generation: Generation, lineage: Lineage): Promise<string | undefined> {
  if (generation.outcome && !isLive(generation)) return "Its oldest trials are too old to rest a record on.";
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
