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
    const { path } = await dir({ tmpdir: parent, prefix: PREFIX, keep: true, mode: 0o700 });
    const release = await tryLock(path, 0).catch(ifMissing);
    // Until it is locked, another process may take it for a leftover.
    if (release && existsSync(path)) return { path, close: () => removeTree(path).finally(release) };
    await release?.();
  }
}

/** Removes a tree that an agent may have made unreadable. */
export async function removeTree(path: string): Promise<void> {
  if (!(await execa("rm", ["-rf", "--", path], { reject: false })).failed) return;
  await execa("chmod", ["-R", "u+rwX", "--", path], { reject: false });
  await execa("rm", ["-rf", "--", path]);
}
