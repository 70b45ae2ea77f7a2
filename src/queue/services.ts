import { join } from "node:path";
import type { SpendLimiter } from "../domain/budget.ts";
import { parseInput } from "../domain/parse.ts";
import type { Host } from "../domain/project.ts";
import type { TrialResult } from "../domain/trial.ts";
import { describeThrottle, openGateway } from "../gateway/gateway.ts";
import { openSandbox } from "../sandbox/open.ts";
import { openBlobs } from "../store/blobs.ts";
import { openRemoteStore } from "../store/remote.ts";
import { removeTree, temporaryFolder } from "../store/scratch.ts";
import { openLocalPool } from "../trial/pool.ts";
import { type Announcement, type Ticket, VERSION } from "./redis.ts";
import { requirementsSchema, Unpacker } from "./unpack.ts";
import { type KeyGrant, unfit, Vet } from "./vet.ts";

/** What a worker's operator has decided. */
export interface WorkerSettings {
  host: Host;
  name: string;
  /** Trials at once. */
  workers: number;
  /** In place of the address that a driver gives. */
  store?: string;
  allowKey?: KeyGrant[];
  unsafeNoSandbox?: boolean;
  say(line: string): void;
}

export type WorkerServices = Awaited<ReturnType<typeof openWorkerServices>>;

/** All that runs one run's trials on a worker. Throws why this worker does not fit the run. */
export async function openWorkerServices(settings: WorkerSettings, run: Announcement, budget: SpendLimiter) {
  if (run.version !== VERSION) {
    throw unfit(`It runs evolve ${VERSION}, and the driver runs ${run.version}.`, "Install the same version.");
  }
  const host = { ...settings.host, scratchDir: await temporaryFolder(settings.host.scratchDir, "run") };
  try {
    const store = await openRemoteStore(settings.store ?? run.store, host.env);
    // Never from the cache: reading them shows that this machine reaches the store.
    const needs = parseInput(requirementsSchema, JSON.parse(String(await store.get(run.requirements))), "the run");
    // A store that takes no results must show before a trial is paid for.
    await store.put(`${settings.name} can write here.\n`);
    // Only the operator can take the sandbox away.
    const asked = needs.sandbox.kind === "none" ? "bubblewrap" : needs.sandbox.kind;
    const conceal = [...needs.sandbox.conceal, store.address];
    const sandbox = await openSandbox(host, { kind: settings.unsafeNoSandbox ? "none" : asked, conceal });
    const unpacker = new Unpacker(host, store);
    const vet = new Vet(host, sandbox, settings.allowKey ?? []);
    for (const packed of needs.agents) packed.agent = await unpacker.agent(packed.agent);
    await vet.run(needs);

    const gateway = await openGateway({
      host,
      prices: needs.prices,
      limiter: { capped: needs.capped, hold: (...request) => budget.hold(...request) },
      onThrottle: (throttle) => settings.say(describeThrottle(throttle)),
    });
    const blobs = openBlobs(join(host.scratchDir, "artifacts"));
    const pool = openLocalPool({ host, sandbox, gateway, blobs, slots: settings.workers });
    return {
      store,
      run: pool.run,
      /** Fetches a trial, or throws why this worker cannot run it. */
      async unpack(ticket: Ticket) {
        const { job, packedEnvironment } = await unpacker.job(ticket);
        await vet.job(job, packedEnvironment);
        return job;
      },
      /** Puts a result and its artifacts into the store, and gives its digest. */
      async upload(result: TrialResult) {
        await Promise.all(Object.values(result.artifacts).map(async (digest) => store.put(await blobs.get(digest))));
        return store.put(JSON.stringify(result));
      },
      async close() {
        await pool.close();
        await gateway.close();
        await removeTree(host.scratchDir);
      },
    };
  } catch (error) {
    await removeTree(host.scratchDir);
    throw error;
  }
}
