import { describe, expect, test, vi } from "vitest";
import { APIS, deferred, gatewayTo, send } from "../support/gateway.ts";

const TOKENS = { input: 1000, output: 200, cacheRead: 5000, cacheWrite: 0, thinking: 300 };
/** From the makers' price lists: 1,000 in, 5,000 from the cache and 500 out. */
const COST = { anthropic: 0.012, chat: 0.0225, responses: 0.0225, gemini: 0.009 };
/** The output that each API's request allows: 1,000 tokens, or 128,000 where it states no limit. */
const WORST = { anthropic: 0.015, chat: 0.03, responses: 3.84, gemini: 1.536 };

describe.each(Object.keys(APIS))("%s", (api) => {
  test.each([true, false])("is metered exactly, with the real key added (streamed: %s)", async (stream) => {
    const { open, provider, limiter } = await gatewayTo(() => ({ text: "héllo", usage: TOKENS }));
    const session = await open();
    const headers = { "x-api-key": "dummy", authorization: "Bearer dummy", "x-goog-api-key": "dummy" };
    const reply = await session.call(api, { stream, headers });

    expect(reply).toMatchObject({ status: 200, cut: false, text: expect.stringContaining("héllo") });
    expect(provider.requests).toMatchObject([{ format: api, key: provider.key, stream }]);
    expect(JSON.stringify(provider.requests[0].headers)).not.toContain("dummy");
    const report = await session.close();
    expect(report.usage).toEqual({ usd: expect.closeTo(COST[api], 10), tokens: TOKENS, turns: 1 });
    expect(report.ending).toBeUndefined();
    expect(limiter.charges).toEqual([report.usage.usd]);
  });

  test("gives each event to the agent before the next has come", async () => {
    const { promise: pause, resolve: resume } = deferred();
    const session = await (await gatewayTo(() => ({ pause }))).open();
    expect((await session.call(api, { stream: true, onData: resume })).text).toContain("done");
  });

  test("a reply without usage has an unknown cost, and the budget is charged its worst", async () => {
    const { open, limiter } = await gatewayTo(({ index }) => ({ usage: index ? { input: 0, output: 0 } : null }));
    for (const session of [await open(), await open()]) {
      await session.call(api, { stream: true });
      expect((await session.close()).usage).toEqual({ turns: 1 });
    }
    expect(limiter.charges).toEqual([expect.closeTo(WORST[api], 2), expect.closeTo(WORST[api], 2)]);
  });
});

test("cache writes are priced by how long they are kept", async () => {
  const usage = { input: 0, output: 0, cacheWrite: 3000, cacheWriteHour: 1000 };
  const session = await (await gatewayTo(() => ({ usage }))).open();
  await session.call("anthropic", { stream: true });
  const report = await session.close();
  expect(report.usage.usd).toBeCloseTo((2000 * 3.75 + 1000 * 6) / 1e6, 10);
  expect(report.usage.tokens.cacheWrite).toBe(3000);
});

test("a long context is priced at its tier", async () => {
  const session = await (await gatewayTo(() => ({ usage: { input: 300_000, output: 1000 } }))).open();
  await session.call("gemini");
  expect((await session.close()).usage.usd).toBeCloseTo(0.3 * 4 + 0.018, 10);
});

test("subagents that call at once are all counted", async () => {
  const session = await (await gatewayTo()).open();
  await Promise.all(Array.from({ length: 40 }, () => session.call("anthropic", { stream: true })));
  expect((await session.close()).usage).toMatchObject({ turns: 40, tokens: { input: 4000, output: 800 } });
});

test("counting tokens is free, and no turn", async () => {
  const { open, limiter } = await gatewayTo();
  const session = await open({ caps: { turns: 1 } });
  await session.call();
  const paths = ["/v1/messages/count_tokens?beta=true", "/v1beta/models/gemini-3.1-pro-preview:countTokens"];
  expect((await send(session.socket, paths[0], { model: APIS.anthropic.model })).text).toContain("7");
  expect((await send(session.socket, paths[1], {})).text).toContain("7");
  const report = await session.close();
  expect([report.usage.turns, report.ending, limiter.charges.slice(1)]).toEqual([1, undefined, [0, 0]]);
});

test("a Chat stream shows its usage only to an agent that asked", async () => {
  const session = await (await gatewayTo()).open();
  const extra = { stream_options: { include_usage: true } };
  expect((await session.call("chat", { stream: true })).text).not.toContain("prompt_tokens");
  expect((await session.call("chat", { stream: true, extra })).text).toContain("prompt_tokens");
});

test("a model without a price has tokens but no cost, and no call leaves all unknown", async () => {
  const { open } = await gatewayTo();
  const session = await open({ models: [{ model: "my-model-1" }] });
  await session.call("chat", { model: "my-model-1" });
  expect(Object.keys((await session.close()).usage)).toEqual(["tokens", "turns"]);
  expect(await (await open()).close()).toEqual({ usage: {}, seconds: expect.any(Number) });
});

test("the config's price stands over the built-in one", async () => {
  const prices = { "gpt-5.5": { input: 1, output: 10, cacheRead: 0.5 } };
  const session = await (await gatewayTo(() => ({ usage: TOKENS }), { prices })).open();
  await session.call("responses");
  expect((await session.close()).usage.usd).toBeCloseTo(0.001 + 0.0025 + 0.005, 10);
});

test("a request that the agent hangs up on is charged its worst, and counts so against the trial's cap", async () => {
  const { open, limiter } = await gatewayTo(() => ({ pause: new Promise(() => {}) }));
  const session = await open({ caps: { usd: 0.01 } });
  const hangUp = new AbortController();
  await session.call("anthropic", { stream: true, signal: hangUp.signal, onData: () => hangUp.abort() });
  await vi.waitUntil(() => limiter.charges.length, { timeout: 10_000 });
  expect(limiter.charges).toEqual([expect.closeTo((100 * 3 + 1000 * 15) / 1e6, 10)]);
  expect(session.ended.aborted).toBe(false);
  expect((await session.call()).status).toBe(402);
  const { usage, ending } = await session.close();
  expect([usage, ending]).toEqual([{ turns: 1 }, { kind: "cap", cap: "usd" }]);
});
