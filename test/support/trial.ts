import { onTestFinished } from "vitest";
import { openGateway } from "../../src/gateway/gateway.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { openBlobs } from "../../src/store/blobs.ts";
import { openLocalPool } from "../../src/trial/pool.ts";
import { openPurse } from "./gateway.ts";
import { jobOf, withArtifacts } from "./jobs.ts";
import { scratch, testHost } from "./scratch.ts";

export { commandArm, jobOf, pinned, pinnedFiles } from "./jobs.ts";

/** A real pool, closed when the test ends. Give `env` a mock provider's, and other options go to the gateway. */
export async function testPool({ env = {}, host = testHost(env), slots = 2, ...options } = {}) {
  const sandbox = await openSandbox(host, { kind: "bubblewrap" });
  const gateway = await openGateway({ host, prices: {}, limiter: openPurse(), patience: { backoffMs: 2 }, ...options });
  const blobs = openBlobs(scratch());
  const pool = openLocalPool({ host, sandbox, gateway, blobs, slots });
  onTestFinished(() => pool.close().then(() => gateway.close()));

  /** One trial's result, with its `answer`, `patch`, `transcript` and `changes` read back. */
  async function run(task, arm, { signal = new AbortController().signal, ...job } = {}) {
    return withArtifacts(await pool.run([jobOf(task, arm, job)], signal)[0], blobs);
  }
  return { host, sandbox, gateway, blobs, pool, run };
}
