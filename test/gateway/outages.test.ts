import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { APIS, deferred, gatewayTo, send } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";

const first =
  (...replies) =>
  ({ index }) =>
    replies[index] ?? {};
const ONE_TURN = { turns: 1, tokens: { input: 100, output: 20 } };

describe.each(Object.keys(APIS))("%s", (api) => {
  test("the agent hears nothing of failures that come before the first event", async () => {
    const failures = [{ status: 429 }, { status: 500 }, { status: 529 }, { cut: "before" }];
    const { open, provider, limiter } = await gatewayTo(first(...failures));
    const session = await open();
    expect(await session.call(api, { stream: true })).toMatchObject({ status: 200, cut: false });
    const report = await session.close();
    expect([provider.requests.length, report.ending]).toEqual([5, undefined]);
    expect(report.usage).toMatchObject(ONE_TURN);
    expect(limiter.charges.slice(0, 3)).toEqual([0, 0, 0]);
  });

  test("a rate limit inside a stream is waited out, unheard and unbilled", async () => {
    const limit = { cut: "refusal", error: { type: "rate_limit_exceeded" } };
    const overload = { cut: "refusal", error: { type: "server_is_overloaded" } };
    const { open, limiter } = await gatewayTo(first(limit, overload, limit), { patience: { unprovenSeconds: 0 } });
    const session = await open();
    const reply = await session.call(api, { stream: true });
    expect(reply).toMatchObject({ status: 200, cut: false, text: expect.stringContaining("done") });
    expect(reply.text).not.toMatch(/mock 5|(msg|resp|chatcmpl)[_-][012]/);
    const { usage, ending } = await session.close();
    expect([ending, limiter.charges]).toEqual([undefined, [0, 0, 0, usage.usd]]);
  });

  test("a stream that waits is kept open, and then gets its whole answer", async () => {
    const heard = deferred();
    const script = async ({ index }) => (index === 0 ? heard.promise.then(() => ({ status: 503 })) : {});
    const session = await (await gatewayTo(script, { patience: { keepAliveSeconds: 0.01 } })).open();
    const reply = await session.call(api, { stream: true, onData: heard.resolve });
    expect(reply).toMatchObject({ status: 200, cut: false, text: expect.stringMatching(/^:?\n.*done/s) });
    expect((await session.close()).ending).toBeUndefined();
  });

  test.each(["midway", "quietly"])("a whole reply that is cut %s is asked for again", async (cut) => {
    const session = await (await gatewayTo(first({ cut }))).open();
    expect(await session.call(api)).toMatchObject({ status: 200, text: expect.stringContaining("done") });
    expect((await session.close()).usage).toMatchObject(ONE_TURN);
  });

  describe.each(["midway", "quietly", "error"])("a stream cut (%s)", (cut) => {
    test("costs the budget but not the trial, once the agent has asked again", async () => {
      const { open, limiter } = await gatewayTo(first({ cut }));
      const session = await open({ caps: { turns: 1 } });
      // An error may come in the same packet as the first event, and is then hidden too.
      while (!/"(end_turn|stop|STOP|response.completed)"/.test((await session.call(api, { stream: true })).text));
      const report = await session.close();
      expect(report.ending).toBeUndefined();
      expect(report.usage).toMatchObject(ONE_TURN);
      expect(limiter.charges).toHaveLength(2);
      expect(limiter.charges[0]).toBeGreaterThan(0);
      expect(limiter.charges[1]).toBe(report.usage.usd);
    });

    test("is a fault if it is never made good, whatever else was answered", async () => {
      const seen = deferred();
      const session = await (await gatewayTo(first({ cut, pause: seen.promise }))).open();
      const reply = await session.call(api, { stream: true, text: "the task", onData: seen.resolve });
      expect(reply.cut).toBe(cut !== "error");
      await session.call(api, { text: "a subagent's question" });
      expect((await session.close()).ending).toMatchObject({ kind: "fault", cause: "provider" });
    });
  });
});

test("an error that follows the comments breaks the stream off, and a request for a whole reply gets none", async () => {
  const heard = deferred();
  const script = async ({ stream }) => (stream ? heard.promise : sleep(50)).then(() => ({ status: 400 }));
  const session = await (await gatewayTo(script, { patience: { keepAliveSeconds: 0.01 } })).open();
  const reply = await session.call("anthropic", { stream: true, onData: heard.resolve });
  expect(reply).toMatchObject({ cut: true, text: expect.stringMatching(/^(:\n\n)+$/) });
  expect(await session.call()).toMatchObject({ status: 400, text: expect.stringMatching(/^\{/) });
});

test.each([
  ["Please try again in 20s.", 20],
  ["Please try again in 1m2.5s. Visit the docs.", 62.5],
  ["Please try again in 28ms.", 0.028],
  ["Please retry after 7 seconds.", 7],
])("a stream that says '%s' gets that wait", async (message, seconds) => {
  const throttle = deferred();
  const error = { type: "rate_limit_exceeded", message };
  const { open } = await gatewayTo(() => ({ cut: "refusal", error }), { onThrottle: throttle.resolve });
  void (await open()).call("responses", { stream: true }).catch(() => {});
  expect((await throttle.promise).seconds).toBe(seconds);
});

test("with 30% of requests failing, every trial's usage is that of a clean run", async () => {
  const failures = [{ status: 429, retryAfter: 0 }, { status: 500 }, { status: 503 }, { status: 529 }];
  const cuts = ["before", "midway", "quietly", "error"].map((cut) => ({ cut }));
  const dice = fc.sample(fc.noBias(fc.nat(799)), { seed: 1, numRuns: 1000 });
  const flaky = ({ index }) => (dice[index] < 240 ? [...failures, ...cuts][dice[index] % 8] : {});

  async function trials(script) {
    const { open, provider } = await gatewayTo(script);
    const apis = Object.keys(APIS).flatMap((api) => [api, api, api]);
    const reports = apis.map(async (api, trial) => {
      const session = await open({ caps: { turns: 10 } });
      for (let turn = 0; turn < 10; ) {
        const reply = await session.call(api, { stream: trial % 3 > 0, text: `this is turn ${turn}` });
        if (!reply.cut && !/"error": ?\{/.test(reply.text)) turn++;
      }
      const { usage, ending } = await session.close();
      return { usage, ending };
    });
    return { reports: await Promise.all(reports), requests: provider.requests.length };
  }
  const [clean, stormy] = [await trials(), await trials(flaky)];
  expect(stormy.reports).toEqual(clean.reports);
  expect(clean.requests).toBe(120);
  expect(stormy.requests).toBeGreaterThan(150);
});

test("retry-after is honoured by all sessions, with their clocks stopped", async () => {
  const [times, throttles] = [[], []];
  const script = ({ index }) => times.push(performance.now()) && (index === 0 ? { status: 429, retryAfter: 2 } : {});
  const { open } = await gatewayTo(script, { onThrottle: (throttle) => throttles.push(throttle) });
  const refused = await open({ caps: { seconds: 1.9 } });
  const answer = refused.call();
  await vi.waitUntil(() => throttles.length, { timeout: 10_000, interval: 5 });
  const other = await open({ caps: { seconds: 1.9 } });
  expect((await Promise.all([answer, other.call()])).map(({ status }) => status)).toEqual([200, 200]);

  expect(Math.min(times[1], times[2]) - times[0]).toBeGreaterThan(1990);
  expect(throttles).toMatchObject([{ model: APIS.anthropic.model, seconds: 2, concurrency: 1 }]);
  for (const session of [refused, other]) expect((await session.close()).ending).toBeUndefined();
});

test("the time of a cut stream, and the agent's pause after it, is given back", async () => {
  const session = await (await gatewayTo(first({ cut: "midway" }))).open();
  const start = performance.now();
  await session.call("anthropic", { stream: true });
  await sleep(400);
  await session.call();
  const { seconds } = await session.close();
  expect((performance.now() - start) / 1000 - seconds).toBeGreaterThan(0.3);
});

test("concurrency drops to what the provider takes", async () => {
  let active = 0;
  const { open, provider } = await gatewayTo(async () => {
    if (active >= 2) return { status: 429 };
    active++;
    await sleep(15);
    active--;
    return {};
  });
  const sessions = await Promise.all(Array.from({ length: 16 }, () => open()));
  const work = async (session) => [await session.call(), await session.call(), await session.call()];
  const replies = (await Promise.all(sessions.map(work))).flat();
  expect(replies.filter(({ status }) => status === 200)).toHaveLength(48);
  // Each answer lets one more through, so there is about one refusal for each.
  expect(provider.requests.length).toBeLessThan(48 * 3);
});

test.each([
  ["keeps failing", { status: 503 }, /HTTP 503: mock 503/],
  ["asks for a day's wait", { status: 429, retryAfter: 86_400 }, /wait of 24.0 h/],
  ["names a date far off", { status: 429, retryAfter: new Date(Date.now() + 864e5).toUTCString() }, /wait of 24.0 h/],
])("a provider that %s is a fault, once patience runs out", async (_name, reply, message) => {
  const session = await (await gatewayTo(() => reply, { patience: { seconds: 0.1 } })).open();
  expect((await session.call()).status).toBe(402);
  expect(session.ended.aborted).toBe(true);
  const ending = { kind: "fault", cause: "provider", message: expect.stringMatching(message) };
  expect(await session.close()).toMatchObject({ ending, usage: {} });
});

test("a server that is not there gets little patience, and costs nothing", async () => {
  const gone = await startProvider();
  await gone.close();
  const options = { env: { ANTHROPIC_BASE_URL: gone.url }, patience: { unprovenSeconds: 0.05 } };
  const { open, limiter } = await gatewayTo(undefined, options);
  const session = await open();
  await session.call();
  expect((await session.close()).ending).toMatchObject({
    cause: "provider",
    message: expect.stringMatching(/ECONNREFUSED/),
  });
  expect(Math.max(...limiter.charges)).toBe(0);
});

test("an agent that gives up during an outage has not failed its task", async () => {
  const giveUp = new AbortController();
  const { open } = await gatewayTo(() => ({ status: 429, retryAfter: 60 }), { onThrottle: () => giveUp.abort() });
  const [refused, queued] = [await open(), await open()];
  await expect(refused.call("anthropic", { signal: giveUp.signal })).rejects.toThrow();
  await expect(queued.call("anthropic", { signal: AbortSignal.timeout(2000) })).rejects.toThrow();
  expect((await refused.close()).ending).toMatchObject({
    cause: "provider",
    message: expect.stringMatching(/HTTP 429/),
  });
  expect((await queued.close()).ending).toMatchObject({ cause: "provider", message: expect.stringMatching(/waited/) });
});

test.each([
  ["anthropic", 401, {}],
  ["responses", 403, {}],
  ["anthropic", 404, { message: "model: claude-sonnet-4-6" }],
  ["anthropic", 400, { details: { error_code: "organization_on_hold" } }],
  ["anthropic", 400, { details: { error_code: "cmek_key_disabled" } }],
  ["chat", 400, { type: "model_not_found" }],
  ["gemini", 400, { message: "API key not valid. Please pass a valid API key." }],
])("%s %i %j is a key fault at once", async (api, status, error) => {
  const { open, provider } = await gatewayTo(() => ({ status, error }));
  const session = await open();
  expect((await session.call(api)).status).toBe(402);
  expect(session.ended.reason).toMatchObject({ cause: "key", message: expect.stringMatching(/_API_KEY/) });
  expect(provider.requests).toHaveLength(1);
});

const inStream = (type) => ({ cut: "refusal", error: { type } });
const failing = (status, error) => ({ status, error });
const perDay = [{ violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel-FreeTier" }] }];

test.each([
  ["anthropic", failing(400, { message: "Your credit balance is too low to access the Anthropic API." }), /Add credit/],
  ["anthropic", failing(429, { details: { error_code: "contract_spend_limit_reached" } }), /spending limit/],
  ["anthropic", failing(400, { message: "anthropic-workspace-id is required" }), /add `headers: /],
  ["chat", failing(429, { type: "insufficient_quota" }), /Add credit/],
  ["chat", failing(429, { message: "Request too large for gpt-5.5 on tokens per min (TPM)" }), /than one request/],
  ["responses", inStream("credit_balance_exhausted"), /Add credit/],
  ["responses", inStream("project_spend_limit_exceeded"), /spending limit/],
  ["responses", failing(400, { type: "unsupported_service_tier" }), /Remove `tier`/],
  ["gemini", failing(429, { message: "Quota exceeded, limit: 0, model: x. Please retry in 57.2s." }), /key's quota/],
  ["gemini", failing(429, { details: perDay }), /key's quota/],
])("%s %j will not pass, so it stops the run at once with its fix", async (api, reply, fix) => {
  const { open, provider, limiter } = await gatewayTo(() => reply);
  const session = await open();
  expect((await session.call(api, { stream: true })).status).toBe(402);
  expect((await session.close()).ending).toMatchObject({ cause: "key", message: expect.stringMatching(fix) });
  expect([provider.requests.length, limiter.charges]).toEqual([1, [0]]);
});

test.each([
  ["anthropic", failing(429, { details: { error_code: "ramp_limit_exceeded" } })],
  ["anthropic", failing(503, { details: { error_code: "cmek_key_unreachable" } })],
  ["gemini", failing(429, { message: "Quota exceeded for metric: requests_per_minute, limit: 20." })],
  ["responses", inStream("flex_unavailable")],
  ["responses", { cut: "refusal", error: { type: "invalid_request_error", code: "rate_limit_exceeded" } }],
  ["chat", { cut: "refusal", error: { code: 429 } }],
])("%s %j passes, so it is waited out", async (api, reply) => {
  const session = await (await gatewayTo(first(reply), { patience: { unprovenSeconds: 0 } })).open();
  expect((await session.call(api, { stream: true })).text).toContain("done");
});

test.each([
  ["chat", failing(403, { message: "This model requires moderation. Your input was flagged for violence." })],
  ["chat", failing(404, { message: "No endpoints found that support image input" })],
  ["anthropic", { status: 400, error: { message: "prompt is too long" } }],
  ["chat", { status: 500, error: { message: "the request exceeds the available context size" } }],
  ["responses", { cut: "error", error: { type: "context_length_exceeded", message: "too long" } }],
])("%s: the agent's own error reaches it, and is no fault", async (api, reply) => {
  const { open, provider } = await gatewayTo(() => reply);
  const session = await open();
  const heard = await session.call(api, { stream: true });
  expect(heard).toMatchObject({ status: reply.status ?? 200, text: expect.stringContaining(reply.error.message) });
  expect([(await session.close()).ending, provider.requests.length]).toEqual([undefined, 1]);
});

test("counting tokens does not make good a cut stream", async () => {
  const session = await (await gatewayTo(first({ cut: "midway" }))).open();
  await session.call("anthropic", { stream: true });
  await send(session.socket, "/v1/messages/count_tokens", APIS.anthropic.body(APIS.anthropic.model, "hi"));
  expect((await session.close()).ending).toMatchObject({ cause: "provider" });
});

test("an agent that gives up on a silent provider has not failed its task", async () => {
  const { open } = await gatewayTo(() => ({ pause: new Promise(() => {}) }), { patience: { silenceSeconds: 0.5 } });
  const session = await open();
  const hangUp = new AbortController();
  await session.call("anthropic", { stream: true, signal: hangUp.signal, onData: () => hangUp.abort() });
  const { usage, ending } = await session.close();
  expect([usage, ending.cause]).toEqual([{}, "provider"]);
});

describe("at the time cap", () => {
  /** Sends this event ten times a second, for ever. */
  async function endingOf(event) {
    const server = createServer((_request, response) => {
      if (!event) return;
      response.writeHead(200, { "content-type": "text/event-stream" });
      const timer = setInterval(() => response.write(event), 100);
      response.on("close", () => clearInterval(timer));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const env = { ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` };
    const session = await (await gatewayTo(undefined, { env })).open({ caps: { seconds: 1.5 } });
    await sleep(500);
    void session.call("anthropic", { stream: true }).catch(() => {});
    await once(session.ended, "abort");
    return (await session.close()).ending;
  }

  test.each([
    ["says nothing", undefined],
    ["only pings", 'event: ping\ndata: {"type":"ping"}\n\n'],
    ["sends only comments", ": still here\n\n"],
  ])("a provider that %s is a fault", async (_how, event) => {
    expect(await endingOf(event)).toMatchObject({ cause: "provider", message: expect.stringContaining("silence") });
  });

  test("a model that writes without end has used up the agent's time", async () => {
    const event = 'data: {"type":"content_block_delta","delta":{"text":"again"}}\n\n';
    expect(await endingOf(event)).toEqual({ kind: "cap", cap: "seconds" });
  });

  test("so has one whose answer was only on its way", async () => {
    const session = await (await gatewayTo(() => sleep(700, {}))).open({ caps: { seconds: 2 } });
    await sleep(1500);
    await session.call();
    expect((await session.close()).ending).toEqual({ kind: "cap", cap: "seconds" });
  });
});
