import { armDigest } from "../domain/arm.ts";
import { digestOfJson } from "../domain/digest.ts";
import { type Generation, stampOf } from "../domain/generation.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import { offeredNow } from "../promotion/decisions.ts";
import type { Path } from "../promotion/lineage.ts";
import { generationFiles, nextGenerationId, saveGeneration, writeBase } from "../store/generations.ts";
import { shortId } from "../store/run.ts";
import type { Loop } from "./context.ts";
import type { Handwritten } from "./handwritten.ts";
import { resumptionOf } from "./resume.ts";
import { Stages } from "./stages.ts";

/** The generation to run next: one that was left open, which comes before any new proposal, or else a new one. */
export async function beginGeneration(
  loop: Loop,
  promoted: Path,
  handwritten?: Handwritten,
): Promise<{ id: string; stages: Stages }> {
  const { rig } = loop;
  const open = await openGeneration(loop, promoted, handwritten);
  const incumbent = open?.incumbent ?? promoted.incumbent;
  const generation = open?.generation ?? (await newGeneration(loop, promoted, !handwritten));
  rig.onEvent({ type: "stage", generation: generation.id, name: open ? "carrying on" : "starting" });

  const stages = new Stages(loop, generation, incumbent, await rig.armOf("incumbent", incumbent.targets));
  if (handwritten && !generation.candidate) await stages.freeze(handwritten);
  return { id: generation.id, stages };
}

/** Once the run has a promotion, only what builds on it can go on: anything else would drop that promotion. */
async function openGeneration(
  loop: Loop,
  promoted: Path,
  handwritten?: Handwritten,
): Promise<{ generation: Generation; incumbent: Incumbent } | undefined> {
  const { rig, tree, history } = loop;
  const last = promoted.ancestors.at(-1);
  const fits = ({ candidate, proposer, incumbent, ancestors }: Generation): boolean => {
    if (!handwritten) return Boolean(candidate ?? proposer) && (!last || ancestors.includes(last.id));
    if (candidate) return candidate.overlay === digestOfJson(handwritten.overlay);
    return !proposer && incumbent === digestOfJson(tree.targets);
  };
  const newest = [...history.keys()].at(-1);

  for (const generation of [...history.values()].filter((one) => !one.outcome?.closed && fits(one)).reverse()) {
    const { ancestors, incumbent, objection } = await resumptionOf(generation, loop, loop.present);
    if (handwritten && ancestors.length > 0) continue;
    // Its record need not carry the ancestors that have been applied meanwhile.
    if (!objection) return { generation: { ...generation, ancestors: ancestors.map(({ id }) => id) }, incumbent };
    if (generation.id === newest) {
      rig.onEvent({ type: "note", text: `Generation ${generation.id} is unfinished, and cannot go on. ${objection}` });
    }
  }
  return undefined;
}

async function newGeneration(
  { rig, history }: Loop,
  { incumbent, ancestors }: Path,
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
    incumbentArm: armDigest({ ...(await rig.armOf("", {})), targets: incumbent.targets }),
    ancestors: ancestors.map((ancestor) => ancestor.id),
    offered: await offeredNow(rig.project, rig.host),
    proposer: proposer && stampOf(proposer, rig.host.redact),
  });
  history.set(id, generation);
  return generation;
}
