import { once } from "node:events";
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { openLedger } from "../../src/store/ledger.ts";
import { readSpend } from "../../src/store/spend.ts";
import { gatewayTo } from "../support/gateway.ts";
import { scratch } from "../support/scratch.ts";

const { signal } = new AbortController();

async function ledgerIn(folder, budget = {}, { run = "run/1", now } = {}) {
  const ledger = await openLedger(folder, { run, budget: { trials: 600, ...budget }, now });
  onTestFinished(() => ledger.close());
  return ledger;
}
const spend = async (ledger, usd) => (await ledger.hold("t", usd, signal)).settle(usd);

test("a run resumes from what it had spent, and another starts from nothing", async () => {
  const folder = scratch();
  const first = await ledgerIn(folder, { usd: 5 });
  await spend(first, 3);
  await first.admitTrials(2);
  await first.close();
  expect(readFileSync(join(folder, readdirSync(folder)[0]), "utf8").split("\n")).toHaveLength(2);

  const again = await ledgerIn(folder, { usd: 5 });
  expect(again.spent()).toMatchObject({ usd: 3, interruptedUsd: 0, trials: 2 });
  expect([again.usdLeft(), again.exhausted()]).toEqual([2, undefined]);
  await spend(again, 2);
  expect(await again.hold("t", 0.01, signal)).toBeUndefined();
  expect(await again.admitTrials(1)).toBe(false);
  expect(again.exhausted()).toBe("the run's budget of $5.00 is spent (budget.usd)");
  expect((await ledgerIn(folder, { usd: 5 }, { run: "2" })).spent()).toMatchObject({ usd: 0, monthUsd: 5 });
});

test("the month's cap holds over all runs, and lifts when the month ends", async () => {
  const folder = scratch();
  let time = new Date("2027-01-31T23:59:00Z");
  const now = () => time;
  await spend(await ledgerIn(folder, { monthlyUsd: 10 }, { run: "a", now }), 7);
  const ledger = await ledgerIn(folder, { usd: 50, monthlyUsd: 10 }, { run: "b", now });
  await spend(ledger, 3);
  expect(await ledger.hold("t", 1, signal)).toBeUndefined();
  expect(ledger.exhausted()).toMatch(/month's budget of \$10.00/);

  time = new Date("2027-02-01T00:00:00Z");
  await spend(ledger, 1);
  const runs = [
    { run: "a", usd: 7 },
    { run: "b", usd: 4 },
  ];
  expect(await readSpend(folder, time)).toMatchObject({ month: "2027-02", monthUsd: 1, totalUsd: 11, runs });
});

test("trials are admitted all or none, and those admitted may still call their model", async () => {
  const ledger = await ledgerIn(scratch(), { trials: 3 });
  expect([await ledger.admitTrials(2), ledger.exhausted()]).toEqual([true, undefined]);
  expect([await ledger.admitTrials(2), ledger.trialsLeft()]).toEqual([false, 1]);
  expect(ledger.exhausted()).toMatch(/3 trials/);
  await spend(ledger, 1);
});

test("a run's hours count only the time that it was running", async () => {
  const folder = scratch();
  let hours = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => hours * 3_600_000);
  onTestFinished(() => clock.mockRestore());
  // The wall clock leaps a year at each look.
  let year = 2030;
  const now = () => new Date(`${year++}-01-01`);
  const first = await ledgerIn(folder, { hours: 2 }, { now });
  hours = 1.5;
  await first.close();
  hours = 24;
  const again = await ledgerIn(folder, { hours: 2 }, { now });
  expect([again.spent().seconds, again.exhausted()]).toEqual([5400, undefined]);
  hours = 24.5;
  expect([await again.hold("t", 0, signal), await again.admitTrials(1)]).toEqual([undefined, false]);
  expect(again.exhausted()).toMatch(/budget.hours/);
});

test("holds survive SIGKILL and a torn line, and are charged once as interrupted work", async () => {
  const folder = scratch();
  const script = `
    const { openLedger } = await import(${JSON.stringify(join(import.meta.dirname, "../../src/store/ledger.ts"))});
    const ledger = await openLedger(process.argv[1], { run: "run/1", budget: { usd: 100, trials: 9 } });
    await (await ledger.hold("a", 9)).settle(1);
    await ledger.hold("b", 4);
    await ledger.hold("c", 0.5);
    console.log("held");
    setInterval(() => {}, 1000);`;
  const options = { extendEnv: false, reject: false };
  const child = execa(process.execPath, ["--import=tsx", "--input-type=module", "-e", script, folder], options);
  await once(child.stdout, "data");
  child.kill("SIGKILL");
  await child;
  appendFileSync(join(folder, readdirSync(folder)[0]), '{"kind":"sett');

  expect(await readSpend(folder, new Date())).toMatchObject({ monthUsd: 5.5, runs: [{ heldUsd: 4.5 }] });
  for (let restart = 0; restart < 2; restart++) {
    const ledger = await ledgerIn(folder);
    expect(ledger.spent()).toMatchObject({ usd: 5.5, interruptedUsd: 4.5 });
    await ledger.close();
  }
});

test("a request waits for others to settle, and can give up", async () => {
  const ledger = await ledgerIn(scratch(), { usd: 1 });
  const large = await ledger.hold("a", 4, signal);
  await expect(ledger.hold("b", 4, AbortSignal.timeout(20))).rejects.toThrow(/abort/);
  const waiting = ledger.hold("c", 4, signal);
  await large.settle(0.1);
  await (await waiting).settle(0.1);
  expect([ledger.spent().usd, ledger.exhausted()]).toEqual([0.2, undefined]);
});

test("whatever the costs and their order, the whole budget is spent and at most one request more", async () => {
  const request = fc.record({ cents: fc.integer({ min: 5, max: 40 }), slack: fc.nat(200), ms: fc.nat(2) });
  const property = fc.asyncProperty(fc.array(request, { minLength: 25, maxLength: 40 }), async (requests) => {
    const ledger = await ledgerIn(scratch(), { usd: 1 });
    const charged = await Promise.all(
      requests.map(async ({ cents, slack, ms }) => {
        const hold = await ledger.hold("t", (cents + slack) / 100, new AbortController().signal);
        await sleep(ms);
        await hold?.settle(cents / 100);
        return hold ? cents / 100 : 0;
      }),
    );
    expect(ledger.spent().usd).toBeGreaterThan(0.9999);
    expect(ledger.spent().usd).toBeLessThan(1 + Math.max(...charged));
  });
  await fc.assert(property, { seed: 1, numRuns: 10 });
});

test("16 sessions at once spend a small budget to its end, and overshoot by less than one request", async () => {
  const ledger = await ledgerIn(scratch(), { usd: 0.25 });
  const each = (10 * 3 + 700 * 15) / 1e6;
  const { open, provider } = await gatewayTo(() => sleep(3, { usage: { input: 10, output: 700 } }), {
    limiter: ledger,
  });
  const trial = async () => {
    const session = await open();
    while ((await session.call("anthropic", { stream: true })).status === 200);
    return session.close();
  };
  const reports = await Promise.all(Array.from({ length: 16 }, trial));
  expect(reports.map(({ ending }) => ending.kind)).toEqual(Array(16).fill("budget"));
  expect(provider.requests).toHaveLength(Math.ceil(0.25 / each));
  expect(ledger.spent().usd).toBeCloseTo(provider.requests.length * each, 10);
});

test("a home that has spent nothing reads as zero, and a damaged file is named", async () => {
  expect(await readSpend(join(scratch(), "none"), new Date())).toMatchObject({ monthUsd: 0, runs: [] });
  await expect(readSpend(scratch({ "a.jsonl": "{}\n" }), new Date())).rejects.toThrow(/a\.jsonl:1/);
});

test("what more trials would cost is judged by those so far, under every cap", async () => {
  const affordsOf = async (budget) => {
    const ledger = await ledgerIn(scratch(), budget);
    await ledger.admitTrials(2);
    await spend(ledger, 4);
    return [3, 4].map((trials) => ledger.affords(trials));
  };
  for (const budget of [{ usd: 10 }, { monthlyUsd: 10 }, { trials: 5 }])
    expect(await affordsOf(budget)).toEqual([true, false]);
});

test("spending that a wrong clock dated in the future counts against one real month", async () => {
  const folder = scratch();
  const leftIn = async (day, usd) => {
    const ledger = await ledgerIn(folder, { monthlyUsd: 10 }, { run: day, now: () => new Date(day) });
    const left = ledger.usdLeft();
    await spend(ledger, usd);
    await ledger.close();
    return left;
  };
  await leftIn("2031-03-10", 4);
  expect([await leftIn("2030-03-11", 1), await leftIn("2030-03-12", 1), await leftIn("2030-04-01", 1)]).toEqual([
    6, 5, 10,
  ]);
});

test("requests that cannot be metered stop short of the cap", async () => {
  const ledger = await ledgerIn(scratch(), { usd: 1 });
  const ask = async () => (await ledger.hold("t", 0.3, new AbortController().signal))?.settle(0.3, true);
  await Promise.all(Array.from({ length: 8 }, ask));
  expect(ledger.spent().usd).toBeCloseTo(0.9);
  expect(ledger.exhausted()).toMatch(/budget.usd/);
});
