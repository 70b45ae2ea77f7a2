import { open } from "node:fs/promises";
import { execa } from "execa";

export type Release = () => Promise<void>;

const HELD = 75;

/**
 * Locks an existing file or folder, or gives nothing if another process holds it after `seconds`.
 * The kernel ties the lock to this process's handle, so a dead holder's lock clears itself and no file is left.
 */
export async function tryLock(path: string, seconds: number, { shared = false } = {}): Promise<Release | undefined> {
  const handle = await open(path);
  const mode = shared ? "--shared" : "--exclusive";
  const argv = [mode, "--wait", String(seconds), "--conflict-exit-code", String(HELD), "0"];
  const flock = await execa("flock", argv, { stdio: [handle.fd as 0, "ignore", "pipe"], reject: false });
  if (!flock.failed) return () => handle.close();
  await handle.close();
  if (flock.exitCode !== HELD) throw flock;
  return undefined;
}

/** Waits for a lock for as long as it takes, or until the signal aborts. */
export async function waitForLock(path: string, options: { shared?: true; signal?: AbortSignal }): Promise<Release> {
  for (;;) {
    options.signal?.throwIfAborted();
    const release = await tryLock(path, 0.5, options);
    if (release) return release;
  }
}
