import { existsSync } from "node:fs";
import { cp, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { readTasks } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { taskIdSchema } from "../corpus/task-file.ts";
import { shownTwins } from "../corpus/twins.ts";
import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Task } from "../domain/task.ts";
import { readStored } from "../store/documents.ts";
import { writeJson } from "../store/durable.ts";
import { layoutOf, protectEvidence } from "../store/layout.ts";
import { withTemporaryFolder } from "../store/scratch.ts";
import { openTaskUse } from "../store/task-use.ts";
import { judgedSchema, MINED, readJudged, retire, writeJudged } from "./earlier-runs.ts";
import { type MineOptions, mine } from "./mine.ts";
import type { MineResult } from "./summary.ts";

/** What scheduled runs did to the corpus. A workflow checks the corpus out afresh each night, and keeps only evidence/. */
const changesSchema = judgedSchema.pick({ schemaVersion: true, options: true, commits: true }).extend({
  /** Each has a copy of its folder beside this file. */
  added: z.array(z.object({ id: taskIdSchema, commit: z.string() })),
  retired: z.array(z.string()),
});

function placesOf(home: string) {
  const folder = join(layoutOf(home).evidence, "mined");
  return { changes: join(folder, "changes.json"), copyOf: (id: string) => join(folder, "tasks", id) };
}

/** A backlog of commits must leave the night its time. The next run goes on with it. */
const MOST_MILLISECONDS = 3_600_000;

type NightOptions = Pick<MineOptions, "workers" | "unsafeNoSandbox" | "say"> & {
  signal?: AbortSignal;
  /** When a proposer last ran. */
  proposedAt?: string;
};

/** Mines the new commits as the last `corpus mine` did, but for free. It does nothing if the corpus was not mined. */
export async function mineNewCommits(
  project: Project,
  host: Host,
  { proposedAt, signal, ...options }: NightOptions,
): Promise<MineResult | undefined> {
  const judged = await readJudged(project.config.corpus);
  if (!judged || judged.scheduled === false) return undefined;
  if (!judged.settings) {
    const message = "The options that this corpus was mined with are not recorded.";
    throw new UserError({ code: "no-settings", message, hint: "Run `evolve corpus mine` once, with your options." });
  }
  const before = await readTasks(project);
  // Such a task may start from the branch's head, and so have shown a proposer any commit of that time.
  const showsHead = before.some((task) => task.split === "train" && task.commit && task.provenance?.source !== MINED);
  try {
    const result = await mine(project, host, {
      ...judged.settings,
      ...options,
      count: 0,
      prompts: "message",
      scheduled: { since: showsHead ? proposedAt : undefined },
      signal: AbortSignal.any([AbortSignal.timeout(MOST_MILLISECONDS), ...(signal ? [signal] : [])]),
    });
    const twins = await dropTwins(project, host, result.added);
    return { ...result, added: result.added.filter(({ id }) => !twins.includes(id)) };
  } finally {
    await keepChanges(project, before);
  }
}

/** A commit that lands an old change again gives a task that a proposer has seen, and a run refuses to hold that out. */
async function dropTwins(project: Project, host: Host, added: MineResult["added"]): Promise<string[]> {
  const { corpus, gate } = project.config;
  const held = (await readTasks(project)).filter(
    ({ id, split }) => split === "holdout" && added.some((one) => one.id === id),
  );
  const known = (await openTaskUse(project.home, gate)).known();
  const ids = [...shownTwins(await pinTasks(held, host), known).keys()].map(({ id }) => id);
  for (const { id, commit } of added.filter(({ id }) => ids.includes(id))) {
    await rm(join(corpus, id), { recursive: true });
    const judged = await readJudged(corpus);
    if (judged) await writeJudged(corpus, { ...judged, commits: { ...judged.commits, [commit]: "already-shown" } });
  }
  return ids;
}

async function keepChanges(project: Project, before: Task[]): Promise<void> {
  const { changes, copyOf } = placesOf(project.home);
  const { added = [], retired = [] } = (await readStored(changes, changesSchema)) ?? {};
  const splits = new Map(before.map(({ id, split }) => [id, split]));
  await protectEvidence(project.home);
  for (const { id, file, split, provenance } of await readTasks(project)) {
    if (provenance?.source !== MINED) continue;
    if (splits.get(id) === "holdout" && split === "train" && !retired.includes(id)) retired.push(id);
    if (splits.has(id)) continue;
    await rm(copyOf(id), { recursive: true, force: true });
    await cp(dirname(file), copyOf(id), { recursive: true, verbatimSymlinks: true });
    added.push({ id, commit: provenance.commit ?? "" });
  }
  const { options, commits } = (await readJudged(project.config.corpus)) ?? {};
  await writeJson(changes, { schemaVersion: 1, options, commits, added, retired });
}

/** Lays what earlier nights mined on a corpus that lacks it. Where the corpus knows a task, it stays as people left it. */
export async function restoreMined(project: Project): Promise<void> {
  const { corpus } = project.config;
  const { changes, copyOf } = placesOf(project.home);
  const kept = await readStored(changes, changesSchema);
  const judged = kept && (await readJudged(corpus));
  if (!judged) return;
  const commits = { ...(kept.options === judged.options && withoutKept(kept.commits)), ...judged.commits };
  for (const { id, commit } of kept.added.filter(({ commit }) => judged.commits[commit] !== "kept")) {
    commits[commit] = "kept";
    if (existsSync(join(corpus, id))) continue;
    await withTemporaryFolder(corpus, ".new", async (folder) => {
      await cp(copyOf(id), join(folder, "task"), { recursive: true, verbatimSymlinks: true });
      await rename(join(folder, "task"), join(corpus, id));
    });
  }
  await writeJudged(corpus, { ...judged, commits });
  await retire((await readTasks(project)).filter(({ id, split }) => split === "holdout" && kept.retired.includes(id)));
}

const withoutKept = (commits: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(commits).filter(([, outcome]) => outcome !== "kept"));
