import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { serveSimulatedModel } from "../demo/server.ts";
import type { SpendLimiter } from "../domain/budget.ts";
import type { Digest } from "../domain/digest.ts";
import { parseInput } from "../domain/parse.ts";
import type { Host } from "../domain/project.ts";
import type { TrialJob, TrialResult } from "../domain/trial.ts";
import { describeThrottle, openGateway } from "../gateway/gateway.ts";
import { openSandbox } from "../sandbox/open.ts";
import { openBlobs } from "../store/blobs.ts";
import { openRemoteStore } from "../store/remote.ts";
import type { RemoteCache } from "../store/remote-cache.ts";
import { removeTree } from "../store/scratch.ts";
import type { Executor } from "../trial/executor.ts";
import { openLocalPool } from "../trial/pool.ts";
import { Unpacker } from "./unpack.ts";
import { type KeyGrant, unfit, Vet } from "./vet.ts";
import { type Notice, type Ticket, termsSchema, VERSION } from "./wire.ts";

/** What a worker's operator has decided. */
export interface House {
  host: Host;
  name: string;
  slots: number;
  /** In place of the address that a driver gives. */
  store?: string;
  grants: KeyGrant[];
  unsafeNoSandbox?: boolean;
  cache: RemoteCache;
  say(line: string): void;
}

/** All that runs one run's trials on a worker. */
export interface Workshop extends Pick<Executor, "run" | "close"> {
  /** Fetches a job, or throws why this worker cannot run it. */
  unpack(ticket: Ticket): Promise<TrialJob>;
  /** Puts a result and its artifacts into the store. */
  deliver(result: TrialResult): Promise<Digest>;
}

/** Throws why this worker does not fit the run. */
export async function openWorkshop(house: House, notice: Notice, limiter: SpendLimiter): Promise<Workshop> {
  if (notice.version !== VERSION) {
    throw unfit(`It runs evolve ${VERSION}, and the driver runs ${notice.version}.`, "Install the same version.");
  }
  const host = { ...house.host, scratchDir: await mkdtemp(join(house.host.scratchDir, "run-")) };
  const tidy = () => removeTree(host.scratchDir);
  const { store, unpacker, vet, sandbox, terms } = await fitted(house, host, notice).catch(async (error) => {
    await tidy();
    throw error;
  });
  const simulated = terms.models.some(({ provider }) => provider === "simulated");
  const model = simulated ? await serveSimulatedModel() : undefined;
  const gateway = await openGateway({
    host,
    prices: terms.prices,
    limiter: { capped: terms.capped, hold: (...request) => limiter.hold(...request) },
    simulatedUrl: model?.url,
    onThrottle: (throttle) => house.say(describeThrottle(throttle)),
  });
  const blobs = openBlobs(join(host.scratchDir, "artifacts"));
  const pool = openLocalPool({ host, sandbox, gateway, blobs, slots: house.slots });
  return {
    run: pool.run,
    async unpack(ticket) {
      const { job, setting } = await unpacker.job(ticket);
      await vet.job(job, setting);
      return job;
    },
    async deliver(result) {
      await Promise.all(Object.values(result.artifacts).map(async (digest) => store.put(await blobs.get(digest))));
      return store.put(JSON.stringify(result));
    },
    async close() {
      await pool.close();
      await gateway.close();
      await model?.close();
      await tidy();
    },
  };
}

async function fitted(house: House, host: Host, notice: Notice) {
  const store = await openRemoteStore(house.store ?? notice.store, host.env);
  // Never from the cache: reading them shows that this machine reaches the store.
  const terms = parseInput(termsSchema, JSON.parse(String(await store.get(notice.terms))), "the run's terms");
  // A store that takes no results must show before a trial is paid for.
  await store.put(`${house.name} can write here.\n`);
  // Only the operator can take the sandbox away.
  const asked = terms.sandbox.kind === "none" ? "bubblewrap" : terms.sandbox.kind;
  const conceal = [...terms.sandbox.conceal, store.address];
  const sandbox = await openSandbox(host, { kind: house.unsafeNoSandbox ? "none" : asked, conceal });
  const unpacker = new Unpacker(host, store, house.cache);
  const vet = new Vet(host, sandbox, house.grants);
  const agents = terms.agents.map(async (packed) => ({ ...packed, agent: await unpacker.agent(packed.agent) }));
  await vet.terms({ ...terms, agents: await Promise.all(agents) });
  return { store, unpacker, vet, sandbox, terms };
}
