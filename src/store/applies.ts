import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { digestSchema } from "../domain/digest.ts";
import { ifMissing } from "../domain/errors.ts";
import { agentStampSchema, generationIdSchema } from "../domain/generation.ts";
import { type LineEdit, lineEditsOf } from "../domain/line-edits.ts";
import { type Overlay, withOverlay } from "../domain/overlay.ts";
import { innerPathSchema } from "../domain/paths.ts";
import { readJson } from "./documents.ts";
import { layoutOf } from "./layout.ts";

/** One file that an apply writes, at its real path. `null` is no file. */
const writeSchema = z.object({
  path: innerPathSchema,
  before: z.string().nullable(),
  after: z.string().nullable(),
  mode: z.int().optional(),
});
export type Write = z.infer<typeof writeSchema>;

/** All that is needed to undo one apply, or to test it again. */
export const applySchema = z.object({
  schemaVersion: z.literal(1),
  number: z.int(),
  appliedAt: z.iso.datetime(),
  /** The records that it applied, oldest first. */
  records: z.array(z.object({ generation: generationIdSchema, digest: digestSchema })),
  /** It went to a pull request, so its absence from the working tree is no revert. */
  forReview: z.boolean().optional(),
  /** The agent that they were measured with. */
  agent: agentStampSchema,
  writes: z.array(writeSchema),
  /** The folders that it made, innermost first. */
  folders: z.array(innerPathSchema),
});
export type Apply = z.infer<typeof applySchema>;

export const sideOf = ({ writes }: Apply, side: "before" | "after"): Overlay =>
  Object.fromEntries(writes.map((write) => [write.path, write[side]]));

export const editsOf = (apply: Apply): LineEdit[] =>
  lineEditsOf({ base: withOverlay({}, sideOf(apply, "before")), overlay: sideOf(apply, "after") });

/** An apply's file moves through these names, each move in one step. */
export type ApplyState = "applying" | "applied" | "undoing" | "undone";

export const applyFile = (home: string, number: number, state: ApplyState): string =>
  join(layoutOf(home).applies, `${String(number).padStart(4, "0")}.${state}.json`);

/** Oldest first, without reading any. */
export async function listApplies(home: string): Promise<{ number: number; state: ApplyState }[]> {
  const names = (await readdir(layoutOf(home).applies).catch(ifMissing)) ?? [];
  return names
    .flatMap((name) => {
      const [, number, state] = /^(\d+)\.(applying|applied|undoing|undone)\.json$/.exec(name) ?? [];
      return number ? [{ number: Number(number), state: state as ApplyState }] : [];
    })
    .sort((a, b) => a.number - b.number);
}

/** The applies in these states, oldest first. */
export async function readApplies(home: string, states: ApplyState[]): Promise<Apply[]> {
  const applies: Apply[] = [];
  for (const { number, state } of await listApplies(home)) {
    if (states.includes(state)) applies.push(await readJson(applyFile(home, number, state), applySchema));
  }
  return applies;
}

/** The newest apply that has not been undone, and that `wanted` accepts. */
export async function lastApply(home: string, wanted = (_apply: Apply): boolean => true): Promise<Apply | undefined> {
  for (const { number, state } of (await listApplies(home)).reverse()) {
    const apply = state === "applied" && (await readJson(applyFile(home, number, state), applySchema));
    if (apply && wanted(apply)) return apply;
  }
  return undefined;
}
