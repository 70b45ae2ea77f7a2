import { randomUUID } from "node:crypto";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { ifMissing, UserError } from "../domain/errors.ts";
import { generationIdSchema } from "../domain/generation.ts";
import { readFirstReleaseRuns } from "./first-release.ts";
import { beginJob, type JobLog, readJob, withJobLog } from "./job-log.ts";
import { layoutOf, protectEvidence } from "./layout.ts";
import { tryLock } from "./lock.ts";

const runStateSchema = z.object({
  /** The budget is counted under this id. */
  id: z.string(),
  command: z.string(),
  /** What was asked for. The same request resumes an unfinished run. */
  request: z.string(),
  pid: z.int(),
  startedAt: z.iso.datetime(),
  finishedAt: z.iso.datetime().optional(),
  generations: z.array(generationIdSchema),
});
export type RunState = z.infer<typeof runStateSchema>;

/** Holds the home for one run. If `work` throws or is killed, the same request later resumes with the same id. */
export function withRun<Result>(
  home: string,
  { command, request }: Pick<RunState, "command" | "request">,
  work: (run: JobLog<RunState>) => Promise<Result>,
): Promise<Result> {
  return withHome(home, async () => {
    const last = (await readRuns(home)).findLast((run) => run.command === command);
    const fresh = { id: shortId(), command, request, startedAt: new Date().toISOString(), generations: [] };
    const state = { ...(last?.request === request && !last.finishedAt ? last : fresh), pid: process.pid };
    const folder = join(layoutOf(home).runs, command);
    await beginJob(folder, state);
    return withJobLog(folder, runStateSchema, async (run) => {
      const result = await work(run);
      await run.note({ finishedAt: new Date().toISOString() });
      return result;
    });
  });
}

/** Holds the home, and with it the budget, for paid work that leaves an unfinished run as it is. */
export async function withHome<Result>(home: string, work: () => Promise<Result>): Promise<Result> {
  const release = await tryLock(home, 1);
  if (!release) throw await busy(home);
  return protectEvidence(home).then(work).finally(release);
}

/** The run that is under way, or else the one that ran last. */
export const readRun = async (home: string): Promise<RunState | undefined> => (await readRuns(home)).at(-1);

export const shortId = (): string => randomUUID().replaceAll("-", "").slice(0, 12);

/** The latest run of each command, in the order in which they last ran. */
async function readRuns(home: string): Promise<RunState[]> {
  const { runs } = layoutOf(home);
  const commands = (await readdir(runs).catch(ifMissing)) ?? [];
  const jobs = (await Promise.all(commands.map((name) => readJob(join(runs, name), runStateSchema)))).flatMap(
    (job) => job ?? [],
  );
  const logged = jobs.sort((a, b) => a.notedAt.localeCompare(b.notedAt)).map(({ facts }) => facts);
  return [...(await readFirstReleaseRuns(home, runStateSchema)), ...logged];
}

async function busy(home: string): Promise<UserError> {
  const run = await readRun(home);
  return new UserError({
    code: "busy",
    message: `Another run holds the lock on ${home}${run ? ` (process ${run.pid}, started ${run.startedAt})` : ""}.`,
    hint: "Wait for it to end, or follow it with `evolve status --watch`.",
  });
}
