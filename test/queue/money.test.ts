import { expect, onTestFinished, test } from "vitest";
import { WorkerList } from "../../src/queue/worker-list.ts";
import { openLedger } from "../../src/store/ledger.ts";
import { readSpend } from "../../src/store/spend.ts";
import { scratch } from "../support/scratch.ts";

async function driver(folder, run = "run") {
  const ledger = await openLedger(folder, { run, budget: { usd: 10, trials: 1 } });
  onTestFinished(() => ledger.close());
  const workers = new WorkerList("requirements", ledger, () => {});
  const hear = (beat, spent, reserved = 0) =>
    workers.update(new Map([["one", { beat, spent, reserved, jobs: [] }]]), 0);
  return { ledger, workers, hear };
}

test("a worker's spending is charged once, however many drivers and runs read it", async () => {
  const folder = scratch();
  const killed = await driver(folder);
  await killed.hear(1, 1);
  await killed.hear(2, 1);

  const resumed = await driver(folder);
  await resumed.hear(4, 3);
  await resumed.hear(3, 2);
  expect(resumed.ledger.spent().usd).toBe(3);
  expect(resumed.workers.budget).toMatchObject({ left: 7, charged: { one: 3 } });
  await resumed.ledger.close();

  const next = await driver(folder, "next");
  await next.hear(5, 4);
  expect(next.ledger.spent().usd).toBe(1);
  expect((await readSpend(folder, new Date())).totalUsd).toBe(4);
});

test("a lost worker's requests are charged as interrupted, and not again if it returns", async () => {
  const { ledger, workers, hear } = await driver(scratch());
  await hear(1, 1, 0.5);
  expect(await workers.dropSilent(1)).toEqual(["one"]);
  expect(ledger.spent()).toMatchObject({ usd: 1.5, interruptedUsd: 0.5 });
  await hear(2, 1.75);
  expect(ledger.spent().usd).toBe(1.75);
});

test("a spend log of the first release still reads, with what its workers were charged", async () => {
  const lines = [
    '{"kind":"totals","schemaVersion":1,"run":"run","startedAt":"2027-01-02T13:00:00.000Z","months":{"2027-01":2},"interruptedUsd":0,"trials":0,"seconds":1,"tabs":{"one":2}}',
    '{"kind":"tab","tab":"one","month":"2027-01","usd":1,"interrupted":true,"seconds":2}',
  ];
  const { ledger, hear } = await driver(scratch({ "run.jsonl": `${lines.join("\n")}\n` }));
  await hear(1, 4);
  expect(ledger.spent()).toMatchObject({ usd: 4, interruptedUsd: 1 });
});
