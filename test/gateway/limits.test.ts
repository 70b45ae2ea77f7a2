import { once } from "node:events";
import { mkdirSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { askModel } from "../../src/gateway/ask.ts";
import { openGateway } from "../../src/gateway/gateway.ts";
import { APIS, gatewayTo, openPurse, send } from "../support/gateway.ts";
import { mockProvider } from "../support/provider.ts";
import { testHost } from "../support/scratch.ts";

test("the turn cap allows that many requests, and the next ends the trial", async () => {
  const { open, provider } = await gatewayTo();
  const [within, over] = [await open({ caps: { turns: 2 } }), await open({ caps: { turns: 2 } })];
  for (const session of [within, within, over, over]) await session.call();
  expect((await within.close()).ending).toBeUndefined();
  expect((await over.call()).status).toBe(402);
  expect(await over.close()).toMatchObject({ ending: { kind: "cap", cap: "turns" }, usage: { turns: 2 } });
  expect(provider.requests).toHaveLength(4);
});

test("requests at once do not get past the turn cap", async () => {
  const { open, provider } = await gatewayTo();
  const session = await open({ caps: { turns: 3 } });
  await Promise.all(Array.from({ length: 10 }, () => session.call()));
  expect((await session.close()).ending).toEqual({ kind: "cap", cap: "turns" });
  expect(provider.requests.length).toBeLessThanOrEqual(3);
});

test.each([
  ["tokens", 200],
  ["usd", 0.001],
])("the request that crosses the cap on %s ends the trial", async (cap, limit) => {
  const session = await (await gatewayTo()).open({ caps: { [cap]: limit } });
  await session.call();
  expect(session.ended.aborted).toBe(false);
  await session.call();
  expect(await session.close()).toMatchObject({ ending: { kind: "cap", cap }, usage: { turns: 2 } });
});

test("the time cap ends an idle agent", async () => {
  const { open } = await gatewayTo();
  const idle = await open({ caps: { seconds: 0.05 } });
  await once(idle.ended, "abort");
  expect((await idle.close()).ending).toEqual({ kind: "cap", cap: "seconds" });
});

test.each([
  ["anthropic", { type: "error", error: { type: "billing_error" } }],
  ["responses", { error: { code: "budget_spent" } }],
  ["chat", { error: { code: "budget_spent" } }],
  ["gemini", { error: { code: 402 } }],
])("a spent budget is a 402 in the shape of %s", async (api, shape) => {
  const { open, provider } = await gatewayTo(undefined, { limiter: { hold: async () => undefined } });
  const session = await open();
  const reply = await session.call(api, { stream: true });
  expect([reply.status, provider.requests]).toEqual([402, []]);
  expect(JSON.parse(reply.text)).toMatchObject(shape);
  expect(JSON.parse(reply.text).error.message).toContain("budget is spent");
  expect((await session.close()).ending).toEqual({ kind: "budget" });
});

test("a limiter that cannot be written is the harness's fault, and nothing is sent", async () => {
  const { open, provider } = await gatewayTo(undefined, {
    limiter: { hold: () => Promise.reject(new Error("ENOSPC")) },
  });
  const session = await open();
  await session.call();
  expect((await session.close()).ending).toMatchObject({ cause: "harness", message: expect.stringMatching(/ENOSPC/) });
  expect(provider.requests).toEqual([]);
});

test("under a dollar cap, a model without a price is never called", async () => {
  const { open, provider } = await gatewayTo(undefined, { limiter: { ...openPurse(), capped: true } });
  const session = await open({ models: [{ model: "my-model-1" }] });
  await session.call("chat", { model: "my-model-1" });
  expect([session.ended.reason.message, provider.requests]).toEqual([expect.stringMatching(/no known price/), []]);
});

const LINK = "https://example.invalid/a.png";
const saying = (part) => [{ role: "user", content: [part] }];

test.each([
  ["anthropic", { model: "claude-opus-4-6" }],
  ["anthropic", { model: "gpt-5.5" }],
  ["anthropic", { model: null }],
  ["anthropic", { tools: [{ type: "web_search_20250305", name: "web_search" }] }],
  ["anthropic", { tools: [{ type: "code_execution_20250825", name: "code_execution" }] }],
  ["anthropic", { mcp_servers: [{ type: "url", url: LINK }] }],
  ["anthropic", { fallbacks: [{ model: "claude-opus-4-6" }] }],
  ["anthropic", { speed: "fast" }],
  ["anthropic", { messages: saying({ type: "tool_result", content: [{ source: { type: "url", url: LINK } }] }) }],
  ["anthropic", { messages: saying({ type: "document", source: { type: "file", file_id: "file_1" } }) }],
  ["responses", { tools: [{ type: "web_search" }] }],
  ["responses", { tools: [{ type: "shell", environment: { type: "container_auto" } }] }],
  ["responses", { input: [{ type: "additional_tools", tools: [{ type: "namespace", tools: [{ type: "mcp" }] }] }] }],
  ["responses", { previous_response_id: "resp_1" }],
  ["responses", { input: [{ id: "msg_1" }] }],
  ["responses", { input: saying({ type: "input_file", file_url: LINK }) }],
  ["responses", { service_tier: "priority" }],
  ["chat", { web_search_options: {} }],
  ["chat", { messages: saying({ type: "image_url", image_url: { url: LINK } }) }],
  ["gemini", { model: "models/gemini-2.5-pro" }],
  ["gemini", { tools: [{ googleSearch: {} }] }],
  ["gemini", { tools: { url_context: {} } }],
  ["gemini", { cachedContent: "cachedContents/1" }],
  ["gemini", { contents: [{ parts: [{ file_data: { file_uri: LINK } }] }] }],
])("%s refuses %j", async (api, extra) => {
  const { open, provider } = await gatewayTo();
  const session = await open();
  await session.call();
  const reply = await session.call(api, { extra });
  expect([reply.status, provider.requests.length, (await session.close()).ending]).toEqual([403, 1, undefined]);
  expect(JSON.parse(reply.text).error.message).toMatch(/^evolve: /);
});

const DATA = { file_id: "1", fileData: "x", source: { type: "url" }, image_url: LINK };

test.each([
  ["anthropic", { tools: [{ name: "WebFetch", input_schema: {} }, { type: "bash_20250124" }], mcp_servers: [] }],
  ["anthropic", { messages: saying({ type: "tool_use", input: DATA }) }],
  ["responses", { input: [{ type: "additional_tools", tools: [{ type: "custom" }] }], previous_response_id: null }],
  ["responses", { input: [{ type: "additional_tools", tools: [{ type: "function", parameters: DATA }] }] }],
  ["chat", { messages: saying({ type: "image_url", image_url: { url: "data:image/png;base64,AA" } }) }],
  ["gemini", { tools: [{ functionDeclarations: [{ parameters: DATA }] }] }],
  ["gemini", { contents: [{ parts: [{ functionCall: { args: DATA } }] }] }],
])("%s passes on %j", async (api, extra) => {
  const { open, provider } = await gatewayTo();
  expect((await (await open()).call(api, { extra })).status).toBe(200);
  expect(provider.requests[0].body).toMatchObject(extra);
});

test("other paths, bad bodies and huge ones are refused, and the session goes on", async () => {
  const { open, provider } = await gatewayTo();
  const session = await open();
  const status = async (...request) => (await send(session.socket, ...request)).status;
  const { model } = APIS.anthropic;
  for (const path of ["/v1/files", "/v1/messages/batches", "/v1/responses/resp_1", "/v1/messages/../files"]) {
    expect(await status(path, { model })).toBe(404);
  }
  expect(await status("/v1/messages", "", { method: "GET" })).toBe(404);
  for (const body of ["{", "[]", `{"model":"${model}","messages":${"[".repeat(1e5)}${"]".repeat(1e5)}}`]) {
    expect(await status("/v1/messages", body)).toBe(400);
  }
  expect(await status("/v1/messages", " ".repeat(33 * 2 ** 20))).toBe(413);
  expect(provider.requests).toEqual([]);
  expect((await session.call()).status).toBe(200);
});

test("the key reaches neither the sandbox nor the report, even if the provider echoes it", async () => {
  const { open, provider } = await gatewayTo(({ key, index }) => ({
    ...[{}, {}, { status: 400 }, { status: 401 }][index],
    text: `key ${key}`,
    error: { message: `bad key ${key}` },
    headers: { "request-id": key, "x-echo": key },
  }));
  const session = await open();
  const heard = [];
  for (const stream of [true, false, false, false]) heard.push(await session.call("anthropic", { stream }));
  expect(heard.map(({ status }) => status)).toEqual([200, 200, 400, 402]);
  expect(JSON.stringify([heard, await session.close()])).not.toContain(provider.key);
});

test("only the headers and the query that an API needs are passed on", async () => {
  const { open, provider } = await gatewayTo();
  const headers = { "anthropic-beta": "a,b", "anthropic-version": "2023-06-01", "openai-project": "other" };
  await send((await open()).socket, "/v1/messages?beta=true&key=dummy", { model: APIS.anthropic.model }, { headers });
  const [seen] = provider.requests;
  expect(seen).toMatchObject({ path: "/v1/messages?beta=true", headers: { "anthropic-beta": "a,b" } });
  expect(seen.headers).not.toHaveProperty("openai-project");
});

test("a socket is alone in its folder, works under a long path, and leaves nothing", async () => {
  const host = testHost((await mockProvider()).env);
  host.scratchDir = join(host.scratchDir, "long é ".repeat(30));
  mkdirSync(host.scratchDir);
  const gateway = await openGateway({ host, prices: {}, limiter: openPurse() });
  const model = { model: APIS.anthropic.model };
  const session = await gateway.open({ trial: "t", models: [model], caps: {}, targets: {}, allowHosts: [] });
  expect(readdirSync(dirname(session.socket))).toHaveLength(1);
  expect(await askModel(session, model, "hi", session.ended)).toBe("done");
  await gateway.close();
  expect(readdirSync(host.scratchDir)).toEqual([]);
});

test("a session closes although requests are queued on one connection", async () => {
  const { open, provider } = await gatewayTo(() => ({ status: 500, retryAfter: 600 }));
  const session = await open();
  const body = JSON.stringify({ model: APIS.anthropic.model });
  const request = `POST /v1/messages HTTP/1.1\r\nhost: x\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
  connect(session.socket).resume().write(request.repeat(3));
  await vi.waitUntil(() => provider.requests.length === 3, { timeout: 10_000, interval: 5 });
  expect((await session.close()).ending).toMatchObject({ cause: "provider" });
});

test("no body that an agent can write is taken for a fault", async () => {
  const fields = "tools type messages input contents content source stream max_tokens n service_tier toString";
  const key = fc.constantFrom(...fields.split(" "));
  const values = [fc.constantFrom("function", "url", 1e308, -1, 0.5, true, null, { toString: 1 })];
  const extra = fc.dictionary(key, fc.anything({ key, values, maxDepth: 3, maxKeys: 3 }));
  // The mock reads a body as a well-formed one, so a bare server stands in for it.
  const server = createServer((request, response) => request.resume().on("end", () => response.end("{}")));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  const session = await (await gatewayTo()).open({
    models: Object.values(APIS).map(({ model }) => ({ model, baseUrl })),
  });

  const property = fc.asyncProperty(fc.constantFrom(...Object.keys(APIS)), extra, async (api, fuzzed) => {
    expect([200, 403]).toContain((await session.call(api, { extra: fuzzed })).status);
  });
  await fc.assert(property, { seed: 1, numRuns: 200, examples: [["chat", { model: { toString: 1 } }]] });
  expect((await session.close()).ending).toBeUndefined();
});
