// A driver in a process of its own, so that tests can change its user or kill it. Prints one result for each run.
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pino } from "pino";
import { redactor } from "../../src/domain/redact.ts";
import { openSandbox } from "../../src/sandbox/open.ts";

const { kind, conceal, folder, runs } = JSON.parse(await text(process.stdin));
const host = {
  env: process.env,
  cacheDir: mkdtempSync(join(folder, "cache-")),
  scratchDir: mkdtempSync(join(folder, "scratch-")),
  log: pino({ level: "silent" }),
  redact: redactor([]),
};
const sandbox = await openSandbox(host, { kind, conceal });

const results = [];
for (const { abortAfterMs, abortOnOutput, dieAfterMs, ...command } of runs) {
  const abort = new AbortController();
  const result = { stdout: "", stderr: "" };
  const onStdout = (chunk) => {
    result.stdout += chunk;
    if (abortOnOutput) abort.abort();
  };
  const onStderr = (chunk) => {
    result.stderr += chunk;
  };
  try {
    await sandbox.describe(command.environment);
    if (abortAfterMs !== undefined) setTimeout(() => abort.abort(), abortAfterMs);
    if (dieAfterMs !== undefined) setTimeout(() => process.kill(process.pid, "SIGKILL"), dieAfterMs);
    const exit = await sandbox.run({ ...command, onStdout, onStderr }, abort.signal);
    results.push({ ...exit, ...result });
  } catch (error) {
    results.push({ error: error.message });
  }
}
console.log(JSON.stringify(results));
