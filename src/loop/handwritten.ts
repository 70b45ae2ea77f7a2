import { existsSync } from "node:fs";
import { basename } from "node:path";
import { tryOf } from "../domain/generation.ts";
import type { Overlay } from "../domain/overlay.ts";
import type { Proposal } from "../propose/propose.ts";
import { invalidOverlay, type Rules, vetEdits } from "../propose/vet.ts";
import { readOverlay } from "../store/generations.ts";

export type Handwritten = Extract<Proposal, { kind: "candidate" }>;

/** What `--overlay DIR` holds. */
interface Offered {
  folder: string;
  edits: Overlay;
}

export async function readOffered(folder: string): Promise<Offered> {
  if (!existsSync(`${folder}/`)) throw invalidOverlay(folder, ["There is no such folder."]);
  return { folder, edits: await readOverlay(folder) };
}

/** Holds a hand-written overlay to the rules for any overlay. */
export async function vetOffered({ folder, edits }: Offered, rules: Rules): Promise<Handwritten> {
  const { overlay, problems } = await vetEdits(edits, rules);
  if (problems.length > 0) throw invalidOverlay(folder, problems);
  if (Object.keys(overlay).length === 0)
    throw invalidOverlay(folder, ["It changes nothing: it is identical to the incumbent."]);

  const { targets } = rules.incumbent;
  const idea = `the hand-written overlay ${basename(folder)}`;
  const tries = [tryOf(targets, overlay, idea, rules.redact)];
  return { kind: "candidate", overlay, idea, text: `This is ${idea}.`, tries };
}
