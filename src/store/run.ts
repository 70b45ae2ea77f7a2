import { randomUUID } from "node:crypto";
import { z } from "zod";
import { UserError } from "../domain/errors.ts";
import { generationIdSchema } from "../domain/generation.ts";
import { writeJson } from "./durable.ts";
import { protectEvidence } from "./evidence.ts";
import { layoutOf } from "./layout.ts";
import { tryLock } from "./lock.ts";
import { readStored } from "./stored.ts";

const runStateSchema = z.object({
  schemaVersion: z.literal(1),
  /** The budget is counted under this id. */
  id: z.string(),
  command: z.string(),
  /** What was asked for. The same request carries an unfinished run on. */
  request: z.string(),
  pid: z.int(),
  startedAt: z.iso.datetime(),
  finishedAt: z.iso.datetime().optional(),
  generations: z.array(generationIdSchema),
});
export type RunState = z.infer<typeof runStateSchema>;

/** run.json: the latest run of a home, and the unfinished runs of other commands that it came between. */
const runFileSchema = runStateSchema.extend({ setAside: z.array(runStateSchema).default([]) });

export interface HeldRun {
  state: RunState;
  save(): Promise<void>;
}

/** Holds the home for one run. If `work` throws or is killed, the same request later carries on with the same id. */
export async function withRun<Result>(
  home: string,
  asked: Pick<RunState, "command" | "request">,
  work: (run: HeldRun) => Promise<Result>,
): Promise<Result> {
  return withHome(home, async () => {
    const file = layoutOf(home).run;
    const unfinished = await unfinishedIn(file);
    const same = unfinished.find(({ command, request }) => command === asked.command && request === asked.request);
    const fresh = { schemaVersion: 1 as const, id: shortId(), startedAt: new Date().toISOString(), generations: [] };
    const state: RunState = { ...fresh, ...asked, ...same, pid: process.pid };
    const setAside = unfinished.filter(({ command }) => command !== asked.command);
    const save = (): Promise<void> => writeJson(file, { ...state, setAside });
    await save();
    const result = await work({ state, save });
    state.finishedAt = new Date().toISOString();
    await save();
    return result;
  });
}

/** Holds the home, and with it the budget, for paid work that leaves an unfinished run as it is. */
export async function withHome<Result>(home: string, work: () => Promise<Result>): Promise<Result> {
  const release = await tryLock(home, 1);
  if (!release) throw await busy(home);
  return protectEvidence(home).then(work).finally(release);
}

export const readRun = (home: string): Promise<RunState | undefined> => readStored(layoutOf(home).run, runStateSchema);

export const shortId = (): string => randomUUID().replaceAll("-", "").slice(0, 12);

async function unfinishedIn(file: string): Promise<RunState[]> {
  const stored = await readStored(file, runFileSchema);
  if (!stored) return [];
  const { setAside, ...last } = stored;
  return [...setAside, last].filter(({ finishedAt }) => !finishedAt);
}

async function busy(home: string): Promise<UserError> {
  const run = await readRun(home);
  return new UserError({
    code: "busy",
    message: `Another run holds the lock on ${home}${run ? ` (process ${run.pid}, started ${run.startedAt})` : ""}.`,
    hint: "Wait for it to end, or follow it with `evolve status --watch`.",
  });
}
