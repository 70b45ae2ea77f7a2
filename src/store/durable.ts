import { mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";

/** After a crash or a reboot, the file holds all of its old content or all of the new. It is owner-only. */
export async function writeDurably(file: string, content: string | Buffer): Promise<void> {
  await makePrivateFolder(dirname(file));
  await writeFileAtomic(file, content, { mode: 0o600 });
  await syncFolder(dirname(file));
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
