import { expect, onTestFinished, test } from "vitest";
import { Cashier } from "../../src/queue/cashier.ts";
import { openLedger } from "../../src/store/ledger.ts";
import { readSpend } from "../../src/store/spend.ts";
import { scratch } from "../support/scratch.ts";

async function driver(folder, run = "run") {
  const ledger = await openLedger(folder, { run, budget: { usd: 10, trials: 1 } });
  onTestFinished(() => ledger.close());
  return { ledger, cashier: new Cashier(ledger, 1000) };
}

const tabs = (spent, held = 0) => ({ tabs: new Map([["seat", { spent, held }]]) });

test("a tab is charged once, however many drivers and runs read it", async () => {
  const folder = scratch();
  const killed = await driver(folder);
  await killed.cashier.charge(tabs(1));
  await killed.cashier.charge(tabs(1));

  const resumed = await driver(folder);
  await resumed.cashier.charge(tabs(3));
  await resumed.cashier.charge(tabs(2));
  expect(resumed.ledger.spent().usd).toBe(3);
  await resumed.ledger.close();

  const next = await driver(folder, "next");
  await next.cashier.charge(tabs(4));
  expect(next.ledger.spent().usd).toBe(1);
  expect((await readSpend(folder, new Date())).totalUsd).toBe(4);
});

test("a lost worker's requests are charged as interrupted, and not again if it returns", async () => {
  const { ledger, cashier } = await driver(scratch());
  await cashier.charge(tabs(1, 0.5));
  await cashier.writeOff("seat");
  expect(ledger.spent()).toMatchObject({ usd: 1.5, interruptedUsd: 0.5 });
  await cashier.charge(tabs(1.75));
  expect(ledger.spent().usd).toBe(1.75);
});

test("after Redis has forgotten the books, no money is offered until the tabs have had time to return", async () => {
  const { cashier } = await driver(scratch());
  expect(cashier.books({ tabs: new Map() }, 5000)).toBeUndefined();
  await cashier.charge(tabs(4));
  expect(cashier.books(tabs(4), 6000)).toMatchObject({ left: 6, charged: { seat: 4 } });
});
