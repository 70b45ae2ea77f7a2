import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { Generation } from "../domain/generation.ts";
import type { Overlay } from "../domain/overlay.ts";
import { invalidOverlay, type Rules, vetEdits } from "../propose/vet.ts";
import { readOverlay } from "../store/generations.ts";

/** A candidate that is ready to be frozen. */
export interface Offer extends Pick<NonNullable<Generation["candidate"]>, "idea" | "edits" | "aim"> {
  overlay: Overlay;
}

/** What `--overlay DIR` holds. */
interface OverlayFolder {
  folder: string;
  edits: Overlay;
}

export async function readOverlayFolder(folder: string): Promise<OverlayFolder> {
  if (!existsSync(`${folder}/`)) throw invalidOverlay(folder, ["There is no such folder."]);
  return { folder, edits: await readOverlay(folder) };
}

/** Holds a hand-written overlay to the rules for any overlay. */
export async function vetOverlayFolder({ folder, edits }: OverlayFolder, rules: Rules): Promise<Offer> {
  const { overlay, problems } = await vetEdits(edits, rules);
  if (problems.length > 0) throw invalidOverlay(folder, problems);
  if (Object.keys(overlay).length === 0)
    throw invalidOverlay(folder, ["It changes nothing: it is identical to the incumbent."]);

  return { overlay, idea: `the hand-written overlay ${basename(folder)}` };
}
