import { existsSync } from "node:fs";
import { mkdir, open, readFile, rename, rm, rmdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ifMissing, Refusal, UserError } from "../domain/errors.ts";
import type { Project } from "../domain/project.ts";
import { some } from "../domain/words.ts";
import {
  type Apply,
  type ApplyState,
  applyFile,
  applySchema,
  lastApply,
  listApplies,
  type Write,
} from "../store/applies.ts";
import { readJson } from "../store/documents.ts";
import { syncFolder, writeJson } from "../store/durable.ts";
import { protectEvidence } from "../store/layout.ts";
import { tryLock } from "../store/lock.ts";
import type { ApplyPlan } from "./plan.ts";

/** Runs `work` as the only one that writes this project's targets. */
export async function withTargetsLocked<Result>(project: Project, work: () => Promise<Result>): Promise<Result> {
  const release = await tryLock(project.configFile, 60);
  if (!release) {
    throw new UserError({
      code: "busy",
      message: "Another apply or rollback is running.",
      hint: "Wait for it to end.",
    });
  }
  return work().finally(release);
}

/** Writes all of the files or none. The journal is on disk first, so a kill at any step can be undone. */
export async function writeAll(project: Project, { records, writes }: ApplyPlan, forReview?: boolean): Promise<void> {
  const { home, config } = project;
  const number = ((await listApplies(home)).at(-1)?.number ?? 0) + 1;
  await protectEvidence(home);
  await writeJson(applyFile(home, number, "applying"), {
    schemaVersion: 1,
    number,
    appliedAt: new Date().toISOString(),
    records: records.map(({ generation, digest }) => ({ generation, digest })),
    forReview,
    agent: records.at(-1)?.test.agent,
    writes,
    folders: missingFolders(config.repo, writes),
  });
  try {
    for (const { path, after, mode } of writes) await replace(join(config.repo, path), after, mode);
    await move(home, number, "applying", "applied");
  } catch (error) {
    await settle(project);
    throw error;
  }
}

function missingFolders(repo: string, writes: Write[]): string[] {
  const above = (path: string): string[] => (existsSync(join(repo, path)) ? [] : [path, ...above(dirname(path))]);
  return [...new Set(writes.flatMap(({ path }) => above(dirname(path))))].sort((a, b) => b.length - a.length);
}

/** Restores the exact bytes from before the last apply. */
export async function undoLast(project: Project): Promise<Apply> {
  const { home, config } = project;
  const apply = await lastApply(home);
  if (!apply) {
    throw new Refusal({ code: "nothing-applied", message: "There is no apply to undo.", hint: "See `evolve status`." });
  }
  const edited = await editedIn(config.repo, apply.writes);
  if (edited.length > 0) {
    throw new Refusal({
      code: "edited-since",
      message: `${some(edited)} changed after it was applied. Nothing was rolled back.`,
      hint: "Undo that edit first, or revert the change by hand.",
    });
  }
  await move(home, apply.number, "applied", "undoing");
  await settle(project);
  return apply;
}

export async function isUnsettled(home: string): Promise<boolean> {
  return (await listApplies(home)).some(({ state }) => state === "applying" || state === "undoing");
}

/** Undoes an apply that was cut short, and completes such a rollback. It says what it did. */
export async function settle({ home, config }: Project): Promise<string[]> {
  const said: string[] = [];
  for (const { number, state } of await listApplies(home)) {
    if (state !== "applying" && state !== "undoing") continue;
    const file = applyFile(home, number, state);
    const { writes, folders } = await readJson(file, applySchema);
    const edited = await editedIn(config.repo, writes);
    for (const { path, before, after, mode } of writes) {
      const destination = join(config.repo, path);
      await rm(temporaryOf(destination)).catch(ifMissing);
      if (await holds(destination, after)) await replace(destination, before, mode);
    }
    // A folder that has gained other files since is no longer the apply's own.
    for (const folder of folders) await rmdir(join(config.repo, folder)).catch(() => {});
    await (state === "undoing" ? move(home, number, state, "undone") : rm(file));
    said.push(state === "undoing" ? "Completed a rollback that was cut short." : "Undid an apply that was cut short.");
    if (edited.length > 0) said.push(`Left ${some(edited)} as it is, since it was edited meanwhile.`);
  }
  return said;
}

/** The paths that hold neither their old text nor their new. */
async function editedIn(repo: string, writes: Write[]): Promise<string[]> {
  const edited: string[] = [];
  for (const { path, before, after } of writes) {
    const file = join(repo, path);
    if (!(await holds(file, after)) && !(await holds(file, before))) edited.push(path);
  }
  return edited;
}

async function holds(file: string, text: string | null): Promise<boolean> {
  const bytes = await readFile(file).catch(ifMissing);
  return text === null ? !bytes : Boolean(bytes?.equals(Buffer.from(text)));
}

/** The name is fixed, so that what a kill leaves behind can be found. */
const temporaryOf = (file: string): string => `${file}.evolve-tmp`;

async function replace(file: string, text: string | null, mode?: number): Promise<void> {
  if (text === null) await rm(file);
  else {
    await mkdir(dirname(file), { recursive: true });
    const handle = await open(temporaryOf(file), "wx");
    try {
      await handle.writeFile(text);
      // Under sudo, a user's files must not end up as root's.
      const owner = (await stat(file).catch(ifMissing)) ?? (await stat(dirname(file)));
      if (process.getuid?.() === 0) await handle.chown(owner.uid, owner.gid);
      if (mode !== undefined) await handle.chmod(mode);
      await handle.sync();
    } finally {
      await handle.close();
    }
    await rename(temporaryOf(file), file);
  }
  await syncFolder(dirname(file));
}

async function move(home: string, number: number, from: ApplyState, to: ApplyState): Promise<void> {
  await rename(applyFile(home, number, from), applyFile(home, number, to));
  await syncFolder(dirname(applyFile(home, number, to)));
}
