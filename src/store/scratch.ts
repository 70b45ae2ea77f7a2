import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { dir } from "tmp-promise";
import { makePrivateFolder } from "./durable.ts";

/** A folder for this process alone. Those that dead processes left beside it are removed first. */
export async function openScratch(parent: string): Promise<{ path: string; close(): Promise<void> }> {
  await makePrivateFolder(parent);
  for (const name of await readdir(parent)) {
    const [, pid, start] = /^evolve-(\d+)\.(\d+)-/.exec(name) ?? [];
    if (pid && (await startOf(Number(pid))) !== start) await removeTree(join(parent, name));
  }
  const prefix = `evolve-${process.pid}.${await startOf(process.pid)}`;
  const { path } = await dir({ tmpdir: parent, prefix, keep: true, mode: 0o700 });
  return { path, close: () => removeTree(path) };
}

/** Removes a tree that an agent may have made unreadable. */
export async function removeTree(path: string): Promise<void> {
  if (!(await execa("rm", ["-rf", "--", path], { reject: false })).failed) return;
  await execa("chmod", ["-R", "u+rwX", "--", path], { reject: false });
  await execa("rm", ["-rf", "--", path]);
}

/** When a process started, which tells it from a later one with the same id. */
async function startOf(pid: number): Promise<string | undefined> {
  const status = await readFile(`/proc/${pid}/stat`, "utf8").catch(() => undefined);
  return status?.slice(status.lastIndexOf(")") + 2).split(" ")[19];
}
