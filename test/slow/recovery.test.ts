import { once } from "node:events";
import { createServer } from "node:http";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { openHost } from "../../src/cli/open.ts";
import { serve } from "../../src/nightly/serve.ts";
import { loadProject } from "../../src/store/project.ts";
import { clockOffBy } from "../support/clock.ts";
import { project, projectAt, shell } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";
import { webhook } from "../support/webhook.ts";

test("restarts with a bad key are reported as interrupted work, and never count as the test's faults", async () => {
  const provider = await mockProvider(() => ({ status: 401 }));
  const agent = { kind: "builtin", model: "claude-sonnet-4-6", tools: false };
  const { evolve, read } = project({ env: provider.env, config: { agent, budget: { usd: 5 } } });
  await evolve("--overlay", "overlays/good");
  const { exitCode, stderr } = await evolve("--overlay", "overlays/good");
  expect([exitCode, stderr]).toEqual([3, expect.stringMatching(/not scored: 2 trials/)]);
  const log = read("generations/0001/log.jsonl").trim().split("\n");
  expect(log.flatMap((line) => JSON.parse(line).line?.event.cause ?? [])).toEqual(["interrupted"]);
});

test("after a failed tick, the service tells once of a promotion that awaits review", async () => {
  const { home, json, evolve } = project();
  await json("--overlay", "overlays/good");
  const { url, posts } = await webhook();
  const hosts = [];
  onTestFinished(() => Promise.all(hosts.map((host) => host.close())).then(() => {}));
  let reads = 0;
  const service = {
    log: pino({ level: "silent" }),
    // The first read is at the start, and the second is the first tick's.
    project: () => loadProject(++reads === 2 ? `${home}/missing.yaml` : home),
    host: async () => hosts[hosts.push(await openHost({ env: evolve.env })) - 1],
  };
  await serve(service, { cron: "* * * * * *", ticks: 3, webhook: url, signal: new AbortController().signal });
  expect(posts).toMatchObject([{ event: "failure" }, { event: "promotion", generation: "0001" }]);
  expect(posts[1].text).toMatch(
    /^evolve promoted generation 0001\. The change is better, with 95% confidence: \d+ wins/,
  );
});

test("one train task that cannot start is left out, but no proposer is paid for without any evidence", async () => {
  const broken = "prompt: alpha\nsplit: train\nchecks: [{ run: 'true' }]\nenvironment: { setup: exit 1 }\n";
  const files = { "corpora/main/train-0/task.yaml": broken };
  const config = { proposer: shell("echo Nothing") };
  const some = project({ files, config });
  expect((await some.evolve()).stderr).toMatch(/train task train-0 was unusable/);
  expect(some.readJson("generations/0001/bundle/trials.json").trials).toHaveLength(2);

  const none = project({ files, config, train: 1 });
  expect((await none.evolve()).exitCode).toBe(3);
  expect(none.trials().map(({ outcome }) => outcome.kind)).toEqual(["fault", "fault", "fault"]);
});

test("a train task that an outage made fault is tried again on a later night", async () => {
  // Setup runs with this machine's network, as an install from a registry does.
  let isDown = true;
  const server = createServer((_request, response) => response.writeHead(isDown ? 503 : 200).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const setup = `curl -sf --noproxy '*' http://127.0.0.1:${server.address().port}`;
  const failing = stringify({
    prompt: "beta\n",
    split: "train",
    checks: [{ run: "test -f done" }],
    environment: { setup },
  });
  const { home, json } = project({
    train: 2,
    config: { proposer: shell("echo Nothing") },
    files: { "AGENTS.md": "alpha\n", "corpora/main/train-0/task.yaml": failing },
  });
  await json();
  isDown = false;
  expect((await json()).idle).toMatch(/left out, as faulting or unfair: train-0/);
  const nextNight = projectAt(home, clockOffBy(1));
  await nextNight.json();
  expect(nextNight.readJson("generations/0002/bundle/trials.json").trials[0]).toMatchObject({ task: "train-0" });
});

test("an edit whose screens only faulted is screened again", async () => {
  const refused = { status: 503, retryAfter: 86_400 };
  const provider = await mockProvider(({ text }) => (text.includes("Be brief") ? refused : { text: "Done." }));
  const agent = { kind: "builtin", model: "claude-sonnet-4-6", tools: false };
  const config = { agent, proposer: shell("echo 'Be brief.' >> AGENTS.md; echo Brevity"), budget: { usd: 50 } };
  const { home } = project({ env: provider.env, config, train: 1 });
  const screens = [];
  for (const day of [0, 10, 20]) {
    const { generations } = await projectAt(home, { ...provider.env, ...clockOffBy(day) }).json();
    screens.push(generations[0].edit.screening?.scores.map(({ score }) => score));
  }
  expect(screens).toEqual(Array(3).fill([undefined]));
});

test("a test in which the provider never answers one arm ends for its faults, and does not use up the budget", async () => {
  const refused = { status: 503, retryAfter: 86_400 };
  const provider = await mockProvider(({ text }) => (text.includes("Be brief") ? refused : { text: "Done." }));
  const agent = { kind: "builtin", model: "claude-sonnet-4-6", tools: false };
  const config = { agent, workers: 1, budget: { usd: 50, trials: 100 }, gate: { scouting: false } };
  const { generations } = await project({ env: provider.env, config }).json("--overlay", "overlays/useless");
  expect(generations[0].verdict).toMatchObject({ decision: "keep_incumbent", stoppedBy: "faults" });
});
