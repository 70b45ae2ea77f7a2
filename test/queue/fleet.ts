import { join } from "node:path";
import { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { openQueue } from "../../src/queue/driver.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { openBlobs } from "../../src/store/blobs.ts";
import { openLedger } from "../../src/store/ledger.ts";
import { openTrialStore } from "../../src/store/trials.ts";
import { CLI } from "../support/cli.ts";
import { scratch, testHost } from "../support/scratch.ts";
import { background, startRedis } from "../support/servers.ts";

/** A mock provider's reply of 100 and 20 tokens costs ten cents. */
export const PRICES = { "local-1": { input: 800, output: 1000 } };
export const REPLY_USD = 0.1;
export const BUILTIN = { kind: "builtin", model: "local-1", maxTokens: 20 };

export function stoppedAfterTest(server) {
  onTestFinished(async () => void (await server.stop()));
  return server;
}

export const testRedis = async (options = {}) => stoppedAfterTest(await startRedis(scratch(), options));

/** The built command in the background, with a home and a folder of its own unless it is given them. */
export const evolveInBackground = (args, { env = {}, cwd = scratch() } = {}) =>
  stoppedAfterTest(background("node", [CLI, ...args], { cwd, env: { HOME: scratch(), ...env } }));

export const startWorker = ({ url }, name, { env = {}, slots = 2, flags = [] } = {}) =>
  evolveInBackground(["worker", "--name", name, "--workers", String(slots), ...flags], {
    env: { EVOLVE_QUEUE: url, ...env },
  });

/** The executor alone, in this process, with a short lease. */
export async function testQueue({ url }, { needs = {}, usd = 100, ...options } = {}) {
  const [host, home, notes] = [testHost(), scratch(), []];
  const ledger = await openLedger(join(home, "spend"), { run: "run", budget: { usd, trials: 100 } });
  const [blobs, trials] = [openBlobs(join(home, "blobs")), openTrialStore(home)];
  const sandbox = { kind: "bubblewrap", conceal: [] };
  const queue = await openQueue({
    ...{ url, host, ledger, blobs, trials, folder: join(home, "queue"), leaseMs: 9000 },
    sandbox: await openSandbox(host, sandbox),
    needs: { arms: [], tasks: [], models: [], prices: PRICES, capped: true, sandbox, ...needs },
    signal: new AbortController().signal,
    say: (line) => notes.push(line),
    ...options,
  });
  onTestFinished(() => queue.close().then(() => Promise.all([ledger.close(), trials.close()])));
  const run = (jobs, signal = new AbortController().signal) => queue.run(jobs, signal);
  return { queue, run, ledger, blobs, notes };
}

/** The text of every hash in Redis, which is where jobs, statuses and announcements are. */
export async function textIn({ url }) {
  const redis = new Redis(url);
  try {
    const keys = await redis.keys("*");
    return JSON.stringify(await Promise.all(keys.map((key) => redis.hgetall(key).catch(() => key))));
  } finally {
    redis.disconnect();
  }
}
