import { randomBytes } from "node:crypto";
import { mkdir, open, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { ifMissing } from "../domain/errors.ts";

/** After a crash or a reboot, the file holds all of its old content or all of the new. It is owner-only. */
export async function writeDurably(file: string, content: string | Buffer): Promise<void> {
  await makePrivateFolder(dirname(file));
  await replaceFile(file, content, 0o600);
  await syncFolder(dirname(file));
}

/** Replaces a file in one step. write-file-atomic would not do: on a full disk it takes a short write for a whole one. */
export async function replaceFile(path: string, content: string | Buffer, mode?: number): Promise<void> {
  const file = (await realpath(path).catch(ifMissing)) ?? path;
  const temporary = `${file}.${randomBytes(4).toString("hex")}`;
  try {
    await writeFile(temporary, content, { flush: true, mode: mode ?? (await stat(file).catch(ifMissing))?.mode });
    await rename(temporary, file);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
}

export const writeJson = (file: string, value: unknown): Promise<void> =>
  writeDurably(file, `${JSON.stringify(value, null, 2)}\n`);

export async function makePrivateFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
}

/** A new or renamed file survives a reboot only once its folder is on disk too. */
export async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}
