import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { dir } from "tmp-promise";
import { ifMissing } from "../domain/errors.ts";
import { makePrivateFolder } from "./durable.ts";
import { tryLock } from "./lock.ts";

const PREFIX = "process";

/**
 * A folder for this process alone. Those that dead processes left beside it are removed first. A lock shows that an
 * owner lives, since a process id means nothing in another container.
 */
export async function openScratch(parent: string): Promise<{ path: string; close(): Promise<void> }> {
  await makePrivateFolder(parent);
  for (const name of await readdir(parent)) {
    const release = name.startsWith(PREFIX) && (await tryLock(join(parent, name), 0).catch(ifMissing));
    if (release) await removeTree(join(parent, name)).finally(release);
  }
  for (;;) {
    const path = await temporaryFolder(parent, PREFIX);
    const release = await tryLock(path, 0).catch(ifMissing);
    // Until it is locked, another process may take it for a leftover.
    if (release && existsSync(path)) return { path, close: () => removeTree(path).finally(release) };
    await release?.();
  }
}

/** A new, owner-only folder, by its real path. It stays until it or `parent` is removed. */
export const temporaryFolder = async (parent: string, prefix: string): Promise<string> =>
  (await dir({ tmpdir: parent, prefix, keep: true })).path;

/** A temporary folder for as long as `use` runs. `use` may move it, or leave it unreadable. */
export async function withTemporaryFolder<T>(parent: string, prefix: string, use: (path: string) => Promise<T>) {
  const path = await temporaryFolder(parent, prefix);
  return use(path).finally(() => removeTree(path));
}

/** Removes a tree that an agent may have made unreadable. */
export async function removeTree(path: string): Promise<void> {
  if (!(await execa("rm", ["-rf", "--", path], { reject: false })).failed) return;
  await execa("chmod", ["-R", "u+rwX", "--", path], { reject: false });
  await execa("rm", ["-rf", "--", path]);
}
