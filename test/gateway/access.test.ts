import { expect, test } from "vitest";
import { BudgetSpent, RequestRefused } from "../../src/domain/trial.ts";
import { checkAccess } from "../../src/gateway/access.ts";
import { askModel } from "../../src/gateway/ask.ts";
import { priceOf } from "../../src/gateway/prices.ts";
import { providerOf } from "../../src/gateway/providers.ts";
import { gatewayTo } from "../support/gateway.ts";

const CLAUDE = { model: "claude-sonnet-4-6" };
const LOCAL = { model: "deepseek-chat", baseUrl: "http://localhost:11434" };
const KEY = { ANTHROPIC_API_KEY: "some-key" };
const check = (model, means) => checkAccess([model], { env: {}, prices: {}, budget: {}, ...means });

test("a model's provider comes from the config, else from its name", () => {
  const names = ["claude-opus-4-6", "gpt-5.5", "gemini-2.5-pro", "qwen3:8b"];
  expect(names.map((model) => providerOf({ model }))).toEqual(["anthropic", "openai", "gemini", "openai"]);
  expect(providerOf({ ...CLAUDE, provider: "openai" })).toBe("openai");
});

test("a price is the config's, else the listed one of the host that serves the model", async () => {
  expect(await priceOf(CLAUDE, {})).toEqual({ input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 });
  expect(await priceOf(CLAUDE, { [CLAUDE.model]: { input: 1, output: 2 } })).toMatchObject({ input: 1, output: 2 });
  expect(await priceOf({ model: `${CLAUDE.model}[1m]` }, {})).toEqual(await priceOf(CLAUDE, {}));
  expect((await priceOf({ ...LOCAL, baseUrl: "https://api.deepseek.com" }, {})).output).toBeGreaterThan(0);
  for (const model of [LOCAL, { model: "constructor" }, { ...CLAUDE, provider: "simulated" }]) {
    expect(await priceOf(model, {})).toBeUndefined();
  }
});

test("gpt-oss has a price only at a host that lists one", async () => {
  expect(await priceOf({ model: "gpt-oss-120b" }, {})).toBeUndefined();
  expect(await priceOf({ ...LOCAL, model: "gpt-oss-120b" }, {})).toBeUndefined();
  expect((await priceOf({ model: "gpt-oss-120b", baseUrl: "https://api.cerebras.ai/v1" }, {})).input).toBeGreaterThan(
    0,
  );
});

test.each([
  ["a model that the list lacks", "claude-sonnet-9", {}, { cacheRead: 0.2, cacheWrite: 2.5 }],
  ["a listed model", "claude-sonnet-5-5", {}, { cacheRead: 0.1, cacheWrite: 2.5 }],
  ["a listed model with a small discount", "gpt-4o", {}, { cacheRead: 1, cacheWrite: 2 }],
  ["a stated cache price", "claude-sonnet-9", { cacheRead: 2 }, { cacheRead: 2, cacheWrite: 2.5 }],
])("a price without cacheRead keeps the cache's discount: %s", async (_name, model, stated, cache) => {
  expect(await priceOf({ model }, { [model]: { input: 2, output: 10, ...stated } })).toMatchObject(cache);
});

test.each([
  ["no key", CLAUDE, {}, "missing-key", /ANTHROPIC_API_KEY.*Subscription logins are not supported/s],
  ["a subscription token", CLAUDE, { env: { ANTHROPIC_API_KEY: "sk-ant-oat01-x" } }, "missing-key", /subscription/],
  ["an unset keyEnv", { ...LOCAL, keyEnv: "TEAM_KEY" }, {}, "missing-key", /TEAM_KEY/],
  ["a bad base URL", CLAUDE, { env: { ...KEY, ANTHROPIC_BASE_URL: "host:80" } }, "bad-base-url", /ANTHROPIC_BASE_URL/],
  ["a price but no cap", CLAUDE, { env: KEY, budget: { monthlyUsd: 5 } }, "no-budget", /budget: \{ usd/],
  [
    "a cap but no price",
    LOCAL,
    { budget: { usd: 5 } },
    "no-price",
    /prices: \{ "deepseek-chat": \{ input: \?.*cacheRead: \?/,
  ],
  ["flex at Anthropic", { ...CLAUDE, tier: "flex" }, { env: KEY }, "no-tier", /only OpenAI's/],
  [
    "an unset header",
    { ...LOCAL, headers: { "x-team": { env: "TEAM" } } },
    {},
    "bad-header",
    /TEAM is not set.*x-team/,
  ],
  ["a trial's cap but no price", LOCAL, { caps: { usd: 5 } }, "no-price", /no known price/],
])("%s is refused before any spend", async (_name, model, means, code, words) => {
  const error = await check(model, means).catch((thrown) => thrown);
  expect(error.code).toBe(code);
  expect(`${error.message} ${error.hint}`).toMatch(words);
});

test.each([
  [CLAUDE, { env: KEY, budget: { usd: 5 } }],
  [LOCAL, {}],
  [LOCAL, { prices: { [LOCAL.model]: { input: 0, output: 0 } } }],
  [{ model: "sim-1", provider: "simulated" }, {}],
  [{ model: "my-agent-1", kind: "command" }, { budget: { usd: 5 } }],
])("%j may run", async (model, means) => {
  await expect(check(model, means)).resolves.toBeUndefined();
});

test.each([
  ["claude-sonnet-4-6", "anthropic"],
  ["gpt-5.5", "chat"],
  ["gpt-5.5-codex", "responses"],
  ["gemini-3.1-pro-preview", "gemini"],
])("%s answers a question, through an outage, and is metered", async (model, format) => {
  const { open, provider } = await gatewayTo(({ index }) => (index === 0 ? { cut: "midway" } : { text: "42 é" }));
  const session = await open({ models: [{ model }] });
  expect(await askModel(session, { model }, "how many?", new AbortController().signal)).toBe("42 é");
  expect(provider.requests[1]).toMatchObject({ format, text: expect.stringContaining("how many?") });
  expect((await session.close()).usage.turns).toBe(1);
});

test("a question that gets no answer throws its cause", async () => {
  const ask = async (reply, options) =>
    askModel(await (await gatewayTo(() => reply, options)).open(), CLAUDE, "hi", new AbortController().signal);
  await expect(ask({}, { limiter: { hold: async () => undefined } })).rejects.toThrow(BudgetSpent);
  await expect(ask({ status: 401 })).rejects.toMatchObject({ fault: { cause: "key" } });
  await expect(ask({ status: 400 })).rejects.toMatchObject({ fault: { cause: "harness" } });
});

test.each([
  ["too long", () => ({ status: 400, error: { message: "prompt is too long: 250000 tokens" } })],
  ["too large", () => ({ status: 413 })],
  ["flagged", () => ({ status: 403, error: { message: "Your input was flagged for violence." } })],
  ["refused in other words", ({ text }) => (text.includes("the work") ? { status: 422 } : {})],
])("a question that is %s is no fault", async (_how, script) => {
  const session = await (await gatewayTo(script)).open();
  await expect(askModel(session, CLAUDE, "the work", session.ended)).rejects.toThrow(RequestRefused);
});
