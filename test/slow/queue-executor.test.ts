import { readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { agentVersion } from "../../src/agents/version.ts";
import { WorkerBudget } from "../../src/queue/budget.ts";
import { connect } from "../../src/queue/redis.ts";
import { openRemoteStore } from "../../src/store/remote.ts";
import { BUILTIN, REPLY_USD, startWorker, stoppedAfterTest, testQueue, testRedis } from "../queue/fleet.ts";
import { deferred } from "../support/gateway.ts";
import { jobOf, pinned, withArtifacts } from "../support/jobs.ts";
import { mockProvider } from "../support/provider.ts";
import { scratch, testHost } from "../support/scratch.ts";
import { startS3, until } from "../support/servers.ts";

const ARM = { name: "incumbent", targets: {}, agent: BUILTIN, agentVersion: await agentVersion(BUILTIN, {}) };
const job = (prompt) => jobOf(pinned({ prompt }), ARM);

/** Two workers and a model that answers with the name of the worker that asks. The prompt "wait" waits at first. */
async function fleet({ script = undefined, slots = 2, ...options } = {}) {
  const [redis, gate, asked] = [await testRedis(), deferred(), []];
  const provider = await mockProvider(async ({ key, body }) => {
    const [name, prompt] = [key.replace("key-of-", ""), body.messages[1].content];
    asked.push({ name, prompt });
    if (prompt === "wait" && name === waiter()) await gate.promise;
    return script?.() ?? { text: name };
  });
  const waiter = () => asked.find(({ prompt }) => prompt === "wait")?.name;
  const { OPENAI_BASE_URL } = provider.env;
  const start = (name) =>
    startWorker(redis, name, { slots, env: { OPENAI_BASE_URL, OPENAI_API_KEY: `key-of-${name}` } });
  const workers = { one: start("one"), two: start("two") };
  const store = scratch();
  const driver = await testQueue(redis, { store, ...options });
  await until(() => driver.queue.slots === 2 * slots);
  const answerOf = async (result) => (await withArtifacts(await result, driver.blobs)).answer.trim();
  return { ...driver, redis, store, workers, gate, asked, waiter, answerOf };
}

test("a frozen worker's pair runs again on another, and counts once when it thaws", async () => {
  const { run, workers, gate, asked, waiter, answerOf, queue, ledger, notes } = await fleet();
  const results = run([job("wait"), job("wait")]);
  await until(() => asked.length === 2);
  expect(asked[1].name).toBe(waiter());
  workers[waiter()].signal("SIGSTOP");
  gate.resolve();
  const other = waiter() === "one" ? "two" : "one";
  expect(await Promise.all(results.map(answerOf))).toEqual([other, other]);
  expect(notes).toContain(`Worker ${waiter()} went silent.`);
  expect(queue.slots).toBe(2);
  expect(ledger.spent().interruptedUsd).toBeGreaterThan(0);

  workers[waiter()].signal("SIGCONT");
  await until(() => queue.slots === 4);
  expect(asked).toHaveLength(4);
});

test("half of a pair is not matched across workers", async () => {
  const { run, workers, asked, waiter, gate } = await fleet();
  const [first, second] = run([job("go"), job("wait")]);
  expect((await first).outcome.kind).toBe("scored");
  await workers[await until(waiter)].stop();
  expect((await second).outcome).toEqual({ kind: "stopped", cause: "lost" });
  expect(asked).toHaveLength(2);
  gate.resolve();
});

test("a trial that takes down four workers is a fault", async () => {
  const [redis, gate] = [await testRedis(), deferred()];
  const provider = await mockProvider(() => gate.promise.then(() => ({ text: "Late." })));
  let worker = startWorker(redis, "one", { env: provider.env });
  const [result] = (await testQueue(redis, { leaseMs: 3000 })).run([job("go")]);
  for (let killed = 0; killed < 4; killed++) {
    await until(() => provider.requests.length > killed);
    await worker.stop();
    worker = startWorker(redis, "next", { env: provider.env });
  }
  expect((await result).outcome).toMatchObject({
    kind: "fault",
    message: "4 workers went silent while they ran this.",
  });
  expect(provider.requests).toHaveLength(4);
  gate.resolve();
});

test("a Redis that forgets everything neither loses nor repeats a trial", async () => {
  const { run, redis, asked, gate, ledger, queue } = await fleet({ slots: 1 });
  const kept = [...run([job("wait")]), ...run([job("wait")])];
  await until(() => asked.length >= 2);
  const late = run([job("late")]);
  await redis.stop();
  gate.resolve();
  await redis.start();
  for (const result of [...kept, ...late]) expect((await result).outcome.kind).toBe("scored");
  expect(asked.filter(({ prompt }) => prompt === "wait")).toHaveLength(2);
  expect(asked.filter(({ prompt }) => prompt === "late")).toHaveLength(1);
  await until(() => ledger.spent().usd > asked.length * REPLY_USD - 1e-6);
  expect(await queue.adopt("unknown", new AbortController().signal)).toBeUndefined();
});

test("after an emptied Redis, a result is collected from the store though its worker is gone", async () => {
  const { run, redis, workers, asked, waiter, gate, answerOf, store } = await fleet();
  const [result] = run([job("wait")]);
  await until(waiter);
  await redis.stop();
  gate.resolve();
  await until(() => readdirSync(store).some((name) => name.startsWith("named-")));
  await workers[waiter()].stop();
  await redis.start();
  expect(await answerOf(result)).toBe(waiter());
  expect(asked).toHaveLength(1);
});

test("a worker that is told to stop gives its job to another, with no request left to charge as interrupted", async () => {
  const { run, workers, waiter, gate, answerOf, ledger } = await fleet();
  const [result] = run([job("wait")]);
  expect((await workers[await until(waiter)].stop("SIGTERM")).exitCode).toBe(0);
  expect(await answerOf(result)).not.toBe(waiter());
  expect(ledger.spent().interruptedUsd).toBe(0);
  gate.resolve();
});

test("a trial that is cancelled while Redis is down stops on its worker", async () => {
  const { run, redis, waiter, gate } = await fleet();
  const cancel = new AbortController();
  const [result] = run([job("wait")], cancel.signal);
  await until(waiter);
  await redis.stop();
  cancel.abort();
  await redis.start();
  const { outcome, artifacts } = await result;
  expect(outcome).toEqual({ kind: "stopped", cause: "cancelled" });
  expect(artifacts.transcript).toBeDefined();
  gate.resolve();
});

test("the budget is one cap over all workers", async () => {
  const { run, ledger, asked } = await fleet({ usd: 1, script: () => ({ shell: "true" }) });
  const results = await Promise.all([1, 2, 3, 4].flatMap(() => run([job("go")])));
  for (const { outcome } of results) expect(outcome).toEqual({ kind: "stopped", cause: "budget" });
  expect(new Set(asked.map(({ name }) => name)).size).toBe(2);
  expect(asked).toHaveLength(10);
  expect(ledger.spent().usd).toBeCloseTo(1);
});

test("without a driver, workers spend no more than it left them", async () => {
  const server = await connect((await testRedis()).url, testHost().log, () => {});
  onTestFinished(() => server.close());
  await server.createBudget("home");
  await server.updateBudget("home", { at: 0, left: 10, charged: {} });
  const budgets = ["a", "b", "c"].map((session) => {
    const idle = { name: session, beat: 0, requirements: "0".repeat(64), slots: 1, gone: false, jobs: [] };
    const budget = new WorkerBudget(() => server.exchange("home", { session, status: { ...idle, ...budget.totals } }));
    return budget;
  });
  const spent = () => budgets.reduce((total, { totals }) => total + totals.spent, 0);
  const stop = new AbortController();
  const spenders = [...budgets, ...budgets].map(async (limiter) => {
    for (;;) await (await limiter.hold("trial", 3, stop.signal)).settle(1);
  });
  await until(() => spent() >= 10);
  await setTimeout(1000);
  stop.abort();
  await Promise.allSettled(spenders);
  expect(spent()).toBe(10);
});

test("after Redis is emptied, no money is offered until the workers have had time to report", async () => {
  const redis = await testRedis();
  startWorker(redis, "one");
  await testQueue(redis);
  await redis.stop();
  await redis.start();
  const server = await connect(redis.url, testHost().log, () => {});
  onTestFinished(() => server.close());
  const home = await until(async () => [...(await server.announcements()).keys()][0]);
  expect((await server.exchange(home)).budget).toBeUndefined();
  expect(await until(async () => (await server.exchange(home)).budget)).toMatchObject({ left: 100 });
});

test("a run that no worker fits stops with the causes", async () => {
  const redis = await testRedis();
  startWorker(redis, "old");
  await expect(testQueue(redis, { needs: { arms: [{ ...ARM, agentVersion: "builtin 0" }] } })).rejects.toThrow(
    /No worker can run these trials.\nold: Its agent is builtin \d+, and the run's is builtin 0/,
  );
});

test("an S3 store carries files, and refuses damage and wrong credentials", async () => {
  const s3 = stoppedAfterTest(await startS3(scratch()));
  const store = await openRemoteStore(s3.address, s3.env);
  const large = "0123456789".repeat(1e6);
  const digest = await store.putFile(`${scratch({ large })}/large`);
  expect(String(await store.get(digest)) === large).toBe(true);
  expect(await store.get(await store.put(""))).toHaveLength(0);
  await expect(store.get("0".repeat(64))).rejects.toThrow("is missing");
  await s3.put(`/evolve/${digest}`, "other");
  await expect(store.get(digest)).rejects.toThrow("does not match its digest");
  const stranger = await openRemoteStore(s3.address, { ...s3.env, AWS_SECRET_ACCESS_KEY: "wrong" });
  await expect(stranger.put("text")).rejects.toThrow("403 SignatureDoesNotMatch");
});
