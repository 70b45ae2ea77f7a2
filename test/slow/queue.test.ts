import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  BUILTIN,
  evolveInBackground,
  PRICES,
  REPLY_USD,
  startWorker,
  stoppedAfterTest,
  testRedis,
  textIn,
} from "../queue/fleet.ts";
import { deferred } from "../support/gateway.ts";
import { project, projectAt, shell, treeOf } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";
import { scratch } from "../support/scratch.ts";
import { startS3, until } from "../support/servers.ts";

/** A model that does the work only if the instructions have the word, and whose replies can be held back. */
async function obedientModel() {
  const model = { answered: 0, waiting: [], gate: undefined };
  const provider = await mockProvider(async ({ body, toolResults, key }) => {
    if (model.gate) {
      model.waiting.push(key);
      await model.gate.promise;
    }
    model.answered++;
    const knows = body.messages[0].content.includes("alpha");
    return toolResults.length === 0 ? { shell: knows ? "touch done" : "true" } : { text: "Finished." };
  });
  return Object.assign(model, {
    provider,
    envOf: (name) => ({ OPENAI_BASE_URL: provider.env.OPENAI_BASE_URL, OPENAI_API_KEY: `key-of-${name}` }),
    /** Gives the keys of the first requests that it holds. */
    async hold(count) {
      Object.assign(model, { gate: deferred(), waiting: [] });
      await until(() => model.waiting.length >= count);
      return model.waiting;
    },
    release() {
      model.gate.resolve();
      model.gate = undefined;
    },
  });
}

const paidProject = (env = {}) =>
  project({ env, config: { agent: BUILTIN, prices: PRICES, budget: { usd: 100 }, proposer: undefined } });

const scoredIn = (home) => {
  try {
    return home.trials().filter(({ outcome }) => outcome.kind === "scored");
  } catch {
    return [];
  }
};

test("a run over three workers survives a killed worker, a killed driver and a restarted Redis", async () => {
  const [redis, s3, model] = [await testRedis(), stoppedAfterTest(await startS3(scratch())), await obedientModel()];
  const names = ["one", "two", "three"];
  const workers = names.map((name) => startWorker(redis, name, { env: { ...model.envOf(name), ...s3.env } }));
  const home = paidProject(s3.env);
  const args = ["run", "--overlay", "overlays/good", "--queue", redis.url, "--store", s3.address, "--json"];
  const drive = () => evolveInBackground(args, { cwd: home.home, env: home.evolve.env });

  const first = drive();
  for (const name of names) await first.says(new RegExp(`Worker ${name} joined with 2 slots`));
  const [key] = await model.hold(4);
  await workers[names.findIndex((name) => key === `key-of-${name}`)].stop();

  // What is under way finishes while there is no driver.
  await first.stop();
  const [before, answered] = [scoredIn(home).length, model.answered];
  model.release();
  await until(async () => /results\\":{\\"/.test(await textIn(redis)) && model.answered > answered);
  const restartedAt = new Date().toISOString();
  const second = drive();
  await until(() => scoredIn(home).length > before);

  await model.hold(1);
  expect(await textIn(redis)).not.toMatch(/key-of|test-secret|test-access|alpha/);
  await redis.stop();
  model.release();
  await second.says(/Lost the queue/);
  await redis.start();

  const { exitCode, stdout } = await second.exited;
  expect(exitCode, second.output).toBe(0);
  const { generations, spent } = JSON.parse(stdout);
  expect(generations[0].decision, second.output).toBe("promote");
  const ids = home.trials().map(({ id }) => id);
  expect(new Set(ids).size).toBe(ids.length);
  expect(scoredIn(home).filter(({ finishedAt }) => finishedAt < restartedAt).length).toBeGreaterThan(before);

  // Every reply is charged once. Those to the killed worker are known only as interrupted work.
  expect(spent.interruptedUsd).toBeGreaterThan(0);
  const known = spent.usd - spent.interruptedUsd;
  expect(known).toBeGreaterThanOrEqual(scoredIn(home).reduce((total, { usage }) => total + usage.usd, 0) - 1e-6);
  expect(known).toBeLessThan(model.answered * REPLY_USD + 1e-6);

  await home.json("apply", generations[0].record);
  expect(home.read("AGENTS.md")).toContain("alpha");
});

test("the example runs on a worker, through TLS and a password that is never shown", async () => {
  const password = "open/sesame#4711";
  const redis = await testRedis({ tls: true, password, persistent: true });
  const env = { NODE_EXTRA_CA_CERTS: redis.authority };
  const home = projectAt(scratch(), env);
  for (const path of ["evolve.yaml", "corpora", "example"]) {
    cpSync(join(import.meta.dirname, "../..", path), join(home.home, path), { recursive: true });
  }
  const args = ["bench", "--count", "2", "--runs", "1", "--verbose", "--queue"];
  const wrong = await home.evolve(...args, redis.url.replace("sesame", "sesamo"));
  expect(wrong.exitCode).toBe(3);
  expect(wrong.stderr).toMatch(/Could not use the queue rediss:\/\/127.0.0.1:\d+: WRONGPASS/);
  expect((await projectAt(home.home).evolve(...args, redis.url)).stderr).toMatch(/self.signed certificate/);

  const driver = evolveInBackground([...args, redis.url], { cwd: home.home, env });
  await driver.says(/No worker is ready/);
  await redis.stop();
  await redis.start();
  const worker = startWorker(redis, "secure", { env, flags: ["--verbose"] });
  await driver.exited;
  expect(scoredIn(home), driver.output).toHaveLength(4);
  expect(scoredIn(home).every(({ usage }) => usage.usd > 0)).toBe(true);
  expect((await worker.stop("SIGTERM")).exitCode).toBe(0);
  const shown = [wrong.stderr, driver.output, worker.output, ...Object.values(treeOf(home.home))].join();
  expect(shown).not.toContain("sesam");
});

test("a worker without a sandbox is refused, and one that fits runs the proposer and the test", async () => {
  const redis = await testRedis();
  const home = project({ holdout: 6, config: { budget: { trials: 8 } } });
  const unfit = startWorker(redis, "bare", { flags: ["--unsafe-no-sandbox"] });
  const driver = evolveInBackground(["run", "--queue", redis.url, "--store", scratch()], { cwd: home.home });
  await driver.says(/Worker bare is refused. Its sandbox is none, and the run's is bubblewrap/);
  startWorker(redis, "fit");
  expect((await driver.exited).exitCode, driver.output).toBe(0);
  expect(driver.output).toContain("Teach alpha");
  expect((await unfit.stop("SIGINT")).stdout).toBe("Worker bare ran 0 trials.");
});

test("a worker gets a skill's scripts, the house rules, the toolchain and both steps of setup", async () => {
  const redis = await testRedis();
  const environment = { toolchain: ["node"], setup: "echo a >made", afterSetup: "node -p 2+2 >>made" };
  const { home, trials } = project({
    ...{ train: 0, holdout: 1 },
    config: { agent: shell("sh skills/work/do.sh"), environment, checks: [{ name: "tidy", run: "test ! -f done" }] },
    files: {
      "skills/work/SKILL.md": "---\nname: work\ndescription: Does the work.\n---\nRun do.sh.\n",
      "skills/work/do.sh": "grep a made && grep 4 made && node -v >done\n",
    },
  });
  startWorker(redis, "one");
  const flags = ["--runs", "1", "--queue", redis.url, "--store", scratch()];
  const driver = evolveInBackground(["bench", ...flags], { cwd: home });
  await driver.exited;
  const solved = { score: 0.5, checks: [{ score: 1 }, { name: "tidy", rule: "broken" }] };
  expect(trials().find(({ outcome }) => outcome.score)?.outcome, driver.output).toMatchObject(solved);
});

test("SIGINT cancels the trials on the workers", async () => {
  const [redis, model] = [await testRedis(), await obedientModel()];
  startWorker(redis, "one", { env: model.envOf("one") });
  const home = paidProject();
  const held = model.hold(2);
  const driver = evolveInBackground(["run", "--overlay", "overlays/good", "--queue", redis.url], { cwd: home.home });
  await held;
  await driver.stop("SIGINT");
  expect(home.trials().length).toBeGreaterThanOrEqual(2);
  for (const { outcome } of home.trials()) expect(outcome).toEqual({ kind: "stopped", cause: "cancelled" });
  await until(async () => (await textIn(redis)).includes('gone\\":true'));
  model.release();
});

test("a driver and a worker can be stopped while Redis is down", async () => {
  const [redis, model] = [await testRedis(), await obedientModel()];
  const worker = startWorker(redis, "one", { env: model.envOf("one") });
  const held = model.hold(1);
  const args = ["run", "--overlay", "overlays/good", "--queue", redis.url];
  const driver = evolveInBackground(args, { cwd: paidProject().home });
  await held;
  await redis.stop();
  const [driven, worked] = await Promise.all([driver.stop("SIGINT"), worker.stop("SIGTERM")]);
  expect(driven.stderr).toContain("Stopped by SIGINT");
  expect(worked.exitCode, worker.output).toBe(0);
  model.release();
});

test("a worker loads only the modules that its operator named, and refuses a run that needs another", async () => {
  const [redis, provider] = [await testRedis(), await mockProvider(() => ({ text: "Oslo" }))];
  const example = join(import.meta.dirname, "../../example/extensions");
  const home = projectAt(scratch(), provider.env);
  cpSync(example, home.home, { recursive: true });
  await home.json("corpus", "import", "capitals.quiz");
  const start = (name, ...modules) =>
    startWorker(redis, name, {
      env: provider.env,
      flags: modules.flatMap((file) => ["--module", join(example, file)]),
    });
  start("agentless", "check.mjs");
  start("checkless", "agent.mjs");
  const driver = evolveInBackground(["bench", "--runs", "1", "--queue", redis.url], {
    cwd: home.home,
    env: provider.env,
  });
  await driver.says(/Worker agentless is refused.*one-shot.*--module/, 30);
  await driver.says(/Worker checkless is refused.*max-words.*--module/, 30);
  start("whole", "agent.mjs", "check.mjs");
  await driver.exited;
  expect(scoredIn(home), driver.output).toHaveLength(4);
});
