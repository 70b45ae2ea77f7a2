import { once } from "node:events";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { pino } from "pino";
import { median, quantile } from "simple-statistics";
import { dir } from "tmp-promise";
import { redactor } from "../src/domain/redact.ts";
import { openGateway } from "../src/gateway/gateway.ts";
import { writeDurably } from "../src/store/durable.ts";
import { openLedger } from "../src/store/ledger.ts";
import { readSpend } from "../src/store/spend.ts";
import { startProvider } from "../test/support/provider.ts";

const ROUNDS = 200;
const MODEL = "claude-sonnet-4-6";
const budget = { usd: 1e6, trials: 600 };

const prose = (seed, lines) =>
  Array.from({ length: lines }, (_, line) => `Line ${line} of "${seed}" tells the agent how this project works.`).join(
    "\n",
  );

/** Skills that the requests never load, so that every request is searched for all of them. */
const targets = Object.fromEntries(
  Array.from({ length: 20 }, (_, skill) => [`skills/${skill}/SKILL.md`, prose(`skill ${skill}`, 80)]),
);

/** A conversation of this size, whose last message is new in each round. */
function conversation(kilobytes, round) {
  const messages = Array.from({ length: kilobytes / 2 }, (_, at) => ({
    role: at % 2 ? "assistant" : "user",
    content: [{ type: "text", text: prose(at === kilobytes / 2 - 1 ? `round ${round}` : at, 33) }],
  }));
  return JSON.stringify({ model: MODEL, stream: true, max_tokens: 16_000, messages });
}

const agent = new Agent({ keepAlive: true });

async function timed(address, body) {
  const before = process.cpuUsage();
  const start = performance.now();
  const [response] = await once(
    request({ ...address, agent, method: "POST", path: "/v1/messages" }).end(body),
    "response",
  );
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}`);
  const first = performance.now() - start;
  await once(response.resume(), "end");
  const { user, system } = process.cpuUsage(before);
  return { first, whole: performance.now() - start, cpu: (user + system) / 1000 };
}

const ms = (time) => `${time.toFixed(1)} ms`;
const folder = await dir({ unsafeCleanup: true });
const provider = await startProvider();
const ledger = await openLedger(join(folder.path, "spend"), { run: "bench", budget });
const host = {
  ...{ env: provider.env, cacheDir: folder.path, scratchDir: folder.path },
  ...{ log: pino({ level: "silent" }), redact: redactor([provider.key]) },
};
const gateway = await openGateway({ host, prices: {}, limiter: ledger });

console.log(
  "| Streamed request | Direct | Through the gateway | Added (median) | Added (p95) | To first event | CPU |",
);
console.log("|---|---|---|---|---|---|---|");
for (const kilobytes of [4, 76, 400]) {
  const session = await gateway.open({ trial: "t", models: [{ model: MODEL }], caps: {}, targets, allowHosts: [] });
  const rounds = [];
  for (let round = -20; round < ROUNDS; round++) {
    const body = conversation(kilobytes, round);
    const direct = await timed({ host: "127.0.0.1", port: new URL(provider.url).port }, body);
    const through = await timed({ socketPath: session.socket }, body);
    provider.requests.length = 0;
    if (round >= 0) rounds.push({ direct, through });
  }
  await session.close();
  const added = (part) => rounds.map(({ direct, through }) => through[part] - direct[part]);
  const sides = ["direct", "through"].map((side) => median(rounds.map((round) => round[side].whole)));
  const cells = [...sides, median(added("whole")), quantile(added("whole"), 0.95), median(added("first"))];
  // Unlike the others, this figure holds on a busy machine.
  cells.push(median(added("cpu")));
  console.log(`| ${kilobytes} kB | ${cells.map(ms).join(" | ")} |`);
}
await Promise.all([gateway.close(), ledger.close(), provider.close()]);

const year = join(folder.path, "year");
for (let night = 0; night < 365; night++) {
  const totals = {
    kind: "totals",
    schemaVersion: 1,
    run: `${night}`,
    startedAt: new Date(night * 864e5).toISOString(),
  };
  const spent = { months: { [totals.startedAt.slice(0, 7)]: 100 }, interruptedUsd: 0, trials: 600, seconds: 3600 };
  await writeDurably(join(year, `${night}.jsonl`), `${JSON.stringify({ ...totals, ...spent })}\n`);
}
const start = performance.now();
const { runs } = await readSpend(year, new Date());
console.log(`\nReading the spend of ${runs.length} runs: ${ms(performance.now() - start)}.`);
await folder.cleanup();
