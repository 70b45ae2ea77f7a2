import { hostname } from "node:os";
import { resolve } from "node:path";
import { sum } from "simple-statistics";
import { messageOf } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { exactRedactor } from "../domain/redact.ts";
import { plural } from "../domain/words.ts";
import { loadModules } from "../store/modules.ts";
import { openRemoteStore } from "../store/remote.ts";
import { connect } from "./redis.ts";
import type { WorkerSettings } from "./services.ts";
import { isOpen, WorkerSession } from "./session.ts";
import { evictFetched } from "./unpack.ts";
import { pause, unlessAborted } from "./waiting.ts";

export interface WorkerOptions extends Omit<WorkerSettings, "host" | "name"> {
  queue: string;
  name?: string;
  /** The only extension modules that it loads. A job can name none. */
  module?: string[];
  signal: AbortSignal;
}

const HEARTBEAT_MS = 250;

/** Runs the trials of every driver on the queue, until the signal aborts. */
export async function runWorker(host: Host, options: WorkerOptions): Promise<{ name: string; trials: number }> {
  const { name = `${hostname()}:${process.pid}`, workers: slots, allowKey = [], signal, say } = options;
  await loadModules((options.module ?? []).map((path) => resolve(path)));
  // A mistake in the store's address or credentials should show now, not when a run comes.
  if (options.store) await openRemoteStore(options.store, host.env);
  const hideGranted = exactRedactor(allowKey.map(({ variable }) => host.env[variable]?.trim() ?? ""));
  const settings = { ...options, name, host: { ...host, redact: (text: string) => host.redact(hideGranted(text)) } };
  const server = await connect(options.queue, host.log, say);
  say(`Worker ${name} is ready on ${server.address} with ${plural(slots, "slot")}.`);

  const sessions = new Set<WorkerSession>();
  let closed: Promise<unknown> = Promise.resolve();
  let trials = 0;

  /** All runs share the slots. A job is taken while one is free, and the rest of its trials are next in the pool. */
  function shareSlots(): void {
    const busy = sum([...sessions].map((session) => session.unfinishedTrials));
    for (const session of sessions) session.takeJobs(busy < slots);
  }

  async function end(session: WorkerSession): Promise<void> {
    sessions.delete(session);
    await session.close().catch((err) => host.log.warn({ err }, "close failed"));
    trials += session.finishedTrials;
    await evictFetched(host).catch((err) => host.log.warn({ err }, "eviction failed"));
  }

  async function heartbeat(): Promise<void> {
    const runs = await server.announcements();
    if (signal.aborted) return;
    for (const session of sessions) {
      // A Redis that has forgotten the announcement has not ended the run.
      if (!session.follow(runs.get(session.home))) closed = Promise.all([closed, end(session)]);
    }
    for (const [home, run] of runs) {
      const served = [...sessions].some((session) => session.home === home && !session.isRetired);
      if (isOpen(run) && !served) sessions.add(new WorkerSession(settings, server, home, run, shareSlots));
    }
    shareSlots();
    await Promise.all([...sessions].map((session) => session.publish()));
  }

  while (!signal.aborted) {
    await unlessAborted(heartbeat(), signal).catch((error) => signal.aborted || host.log.warn(messageOf(error)));
    await pause(HEARTBEAT_MS, signal);
  }
  await Promise.all([closed, ...[...sessions].map(end)]).finally(server.close);
  return { name, trials };
}
