// What it costs to start a program in a sandbox, beside starting it bare.
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { pino } from "pino";
import { median } from "simple-statistics";
import { redactor } from "../src/domain/redact.ts";
import { openSandbox } from "../src/sandbox/open.ts";
import { removeTree } from "../src/store/scratch.ts";

const ROUNDS = 40;
const root = mkdtempSync(join(tmpdir(), "evolve-bench-"));
const folder = () => mkdtempSync(join(root, "folder-"));
const log = pino({ level: "silent" });
const host = { env: { PATH: process.env.PATH }, cacheDir: folder(), scratchDir: folder(), log, redact: redactor([]) };
const sandbox = await openSandbox(host, { kind: "bubblewrap" });
// Nothing connects, so a plain file serves.
const gatewaySocket = join(folder(), "socket");
writeFileSync(gatewaySocket, "");

const command = { argv: ["true"], workspace: folder(), environment: {}, onStdout() {}, onStderr() {} };
const { signal } = new AbortController();
const ways = {
  "No sandbox": () => execa("true"),
  bubblewrap: () => sandbox.run(command, signal),
  "bubblewrap, with the gateway's port open": () => sandbox.run({ ...command, gatewaySocket }, signal),
};
const rows = Object.entries(ways).map(([name, start]) => ({ name, start, times: [] as number[] }));
for (let round = 0; round < ROUNDS; round++) {
  for (const { start, times } of rows) {
    const began = performance.now();
    await start();
    times.push(performance.now() - began);
  }
}
await removeTree(root);

console.log(`| Running \`true\` | Median ms of ${ROUNDS} | Fastest |\n|---|---|---|`);
for (const { name, times } of rows) {
  console.log(`| ${name} | ${median(times).toFixed(1)} | ${Math.min(...times).toFixed(1)} |`);
}
