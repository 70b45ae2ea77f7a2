// Runs the jobs on stdin one after another in one slot, as whoever starts it, and prints their results.
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { openHost } from "../../src/cli/open.ts";
import { openGateway } from "../../src/gateway/gateway.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { openBlobs } from "../../src/store/blobs.ts";
import { openLocalPool } from "../../src/trial/pool.ts";
import { withArtifacts } from "../support/jobs.ts";

const host = await openHost({ env: process.env });
const sandbox = await openSandbox(host, { kind: "bubblewrap" });
const gateway = await openGateway({ host, prices: {}, limiter: { hold: async () => ({ settle: async () => {} }) } });
const blobs = openBlobs(join(host.scratchDir, "blobs"));
const pool = openLocalPool({ host, sandbox, gateway, blobs, slots: 1 });
const results = await Promise.all(pool.run(await json(process.stdin), new AbortController().signal));
console.log(JSON.stringify(await Promise.all(results.map((result) => withArtifacts(result, blobs)))));
await pool.close();
await gateway.close();
await host.close();
