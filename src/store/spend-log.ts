import { appendFileSync } from "node:fs";
import { open } from "node:fs/promises";
import type { Change } from "./spend.ts";

/** Unlike a journal, it does not make its writer wait for the disk, which would slow every request to a model. */
export interface SpendLog {
  /** Once this returns, the change survives a SIGKILL. It survives a power cut a moment later. */
  append(change: Change): void;
  /** Resolves once all changes so far are on disk. */
  synced(): Promise<void>;
  close(): Promise<void>;
}

export async function openSpendLog(file: string): Promise<SpendLog> {
  const handle = await open(file, "a");
  // The first failure stands, so nothing lands behind a torn line.
  let failure: unknown;
  let syncing = Promise.resolve();
  let queued = false;
  const sync = async (): Promise<void> => {
    queued = false;
    await handle.datasync().catch((error) => {
      failure ??= error;
    });
  };
  return {
    append(change) {
      if (failure) throw failure;
      try {
        appendFileSync(handle.fd, `${JSON.stringify(change)}\n`);
      } catch (error) {
        failure = error;
        throw error;
      }
      if (!queued) syncing = syncing.then(sync);
      queued = true;
    },
    async synced() {
      await syncing;
      if (failure) throw failure;
    },
    close: () => syncing.then(() => handle.close()),
  };
}
