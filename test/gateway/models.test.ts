import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { modelsOf } from "../../src/agents/version.ts";
import { priceOf } from "../../src/gateway/prices.ts";
import { modelProject } from "../setup/support.ts";
import { APIS, gatewayTo } from "../support/gateway.ts";

const AGENT = { kind: "claude-code", model: APIS.anthropic.model };
const HAIKU = "claude-haiku-4-5";

test("a plain id is reached as the agent's own model is, unless it is another provider's", () => {
  const access = { baseUrl: "http://localhost:4000", keyEnv: "PROXY_KEY" };
  const allowModels = [HAIKU, "team-model-1", "gpt-5.5", { model: "claude-opus-4-6" }];
  expect(modelsOf({ ...AGENT, ...access, allowModels }).slice(1)).toEqual([
    { model: HAIKU, provider: "anthropic", ...access },
    { model: "team-model-1", provider: "anthropic", ...access },
    { model: "gpt-5.5" },
    { model: "claude-opus-4-6" },
  ]);
  const routed = modelsOf({ ...AGENT, kind: "builtin", provider: "openai", ...access, allowModels: [HAIKU] });
  expect(routed[1]).toEqual({ model: HAIKU, provider: "openai", ...access });
});

test("further models are called with their own keys, priced each at its own rate, and count against the caps", async () => {
  const { open, provider, limiter } = await gatewayTo(undefined, { env: { OPENAI_API_KEY: "openai-key" } });
  const session = await open({ models: modelsOf({ ...AGENT, allowModels: [HAIKU, "gpt-5.5"] }), caps: { turns: 3 } });
  await session.call();
  await session.call("anthropic", { model: HAIKU });
  await session.call("responses");
  await session.call("responses");
  expect(provider.requests.map(({ key }) => key)).toEqual([provider.key, provider.key, "openai-key"]);
  // 100 tokens in and 20 out, at $3 and $15, $1 and $5, and $5 and $30 a million.
  expect(limiter.charges).toEqual([0.0006, 0.0002, 0.0011].map((usd) => expect.closeTo(usd, 10)));
  expect(await session.close()).toMatchObject({ usage: { usd: expect.closeTo(0.0019, 10) }, ending: { cap: "turns" } });
});

describe("a refusal", () => {
  test.each([
    ["anthropic", { model: HAIKU }, /allowModels: \["claude-haiku-4-5"\]/],
    ["responses", { extra: { tools: [{ type: "web_search" }] } }, /the tool web_search.*agent's settings/],
  ])("of %s %j is the config's if no model ever answers", async (api, request, fix) => {
    const session = await (await gatewayTo()).open();
    await session.call(api, request);
    expect((await session.close()).ending).toMatchObject({ cause: "config", message: expect.stringMatching(fix) });
  });

  test("that the agent gets by without, or provokes, is no fault", async () => {
    const session = await (await gatewayTo()).open({ namedModels: { "claude-opus-4-6": ".claude/agents/review.md" } });
    const statuses = [];
    for (const model of [HAIKU, AGENT.model, HAIKU]) statuses.push((await session.call("anthropic", { model })).status);
    expect([statuses, (await session.close()).ending]).toEqual([[403, 200, 403], undefined]);
  });

  test("of a model that the agent's settings name ends the trial at once", async () => {
    const session = await (await gatewayTo()).open({ namedModels: { [HAIKU]: ".claude/agents/review.md" } });
    await session.call();
    await session.call("anthropic", { model: HAIKU });
    expect(session.ended.reason).toMatchObject({
      cause: "config",
      message: expect.stringMatching(/review\.md.*allowModels/),
    });
  });

  test("that is the config's stops a bench with the fix, and `allowModels` is the fix", async () => {
    const ask = `fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", { method: "POST", body: '{"model":"${HAIKU}"}' })`;
    const agent = { ...AGENT, kind: "command", command: ["node", "-e", ask] };
    const bench = async (agent) => {
      const made = await modelProject({ config: { agent, workers: 1, arms: { bare: { targets: "none" } } } });
      return { ...made, ...(await made.evolve("bench", "--arm", "bare", "--runs", "1", "--json")) };
    };
    const refused = await bench(agent);
    expect(refused.exitCode).toBe(3);
    expect(JSON.parse(refused.stdout).error).toMatchObject({
      code: "refused-request",
      message: expect.stringContaining("allowModels"),
    });

    const allowed = await bench({ ...agent, allowModels: [HAIKU] });
    expect(allowed.exitCode).not.toBe(3);
    expect(new Set(allowed.provider.requests.map(({ model }) => model))).toEqual(new Set([HAIKU]));
  });
});

describe.each(["responses", "chat"])("the flex tier over %s", (api) => {
  const models = [{ model: "gpt-5.5", tier: "flex" }];

  test.each([true, false])(
    "is asked for, and halves the price if the reply confirms it (streamed: %s)",
    async (stream) => {
      const { open, provider, limiter } = await gatewayTo(({ index }) => (index === 0 ? {} : { tier: "default" }));
      const session = await open({ models });
      await session.call(api, { stream });
      await session.call(api, { stream, extra: { service_tier: "priority" } });
      expect(provider.requests.map(({ body }) => body.service_tier)).toEqual(["flex", "flex"]);
      await session.close();
      expect(limiter.charges).toEqual([expect.closeTo(0.00055, 10), expect.closeTo(0.0011, 10)]);
      expect(await priceOf(models[0], {})).toMatchObject({ input: 2.5, output: 15, cacheRead: 0.25 });
    },
  );

  test("queues for longer than the time cap, which then runs again", async () => {
    const session = await (await gatewayTo(() => sleep(1500, {}))).open({ models, caps: { seconds: 1 } });
    expect((await session.call(api, { stream: true })).status).toBe(200);
    expect(session.ended.aborted).toBe(false);
    await expect.poll(() => session.ended.reason, { timeout: 10_000 }).toEqual({ kind: "cap", cap: "seconds" });
  });
});
