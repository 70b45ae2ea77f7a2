import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { gatewayTo, send } from "../support/gateway.ts";
import { mockProvider } from "../support/provider.ts";

test.each([
  ["anthropic", "", "/v1/messages"],
  ["anthropic", "/v1/", "/v1/messages"],
  ["anthropic", "/api/anthropic", "/api/anthropic/v1/messages"],
  ["chat", "", "/v1/chat/completions"],
  ["chat", "/v1/", "/v1/chat/completions"],
  ["chat", "/v1beta/openai/", "/v1beta/openai/chat/completions"],
  ["responses", "/openai?api-version=1", "/openai/responses?api-version=1"],
  ["gemini", "/v1beta", "/v1beta/models/local-1:generateContent"],
])("%s at a baseUrl that ends in '%s' needs no key", async (api, end, path) => {
  const local = await mockProvider();
  const { open } = await gatewayTo(undefined, {
    env: { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", GEMINI_API_KEY: "" },
  });
  const session = await open({ models: [{ model: "local-1", baseUrl: local.url + end }] });
  await session.call(api, { model: "local-1", headers: { authorization: "Bearer dummy" } });
  expect(local.requests).toMatchObject([{ path, key: undefined }]);
});

test("keyEnv names the key, and the line end of a pasted key is dropped", async () => {
  const { open, provider } = await gatewayTo(undefined, { env: { TEAM_KEY: "team-key-0123\r\n" } });
  await (await open({ models: [{ model: "gpt-5.5", keyEnv: "TEAM_KEY" }] })).call("chat");
  expect(provider.requests[0].key).toBe("team-key-0123");
});

test("the simulated model is served by the gateway itself, and has the config's price", async () => {
  const { open, provider } = await gatewayTo(undefined, { prices: { "sim-1": { input: 1, output: 5 } } });
  const session = await open({ models: [{ model: "sim-1", provider: "simulated" }] });
  await session.call("chat", { model: "sim-1" });
  const { usd, tokens } = (await session.close()).usage;
  expect([provider.requests, tokens.output > 0]).toEqual([[], true]);
  expect(usd).toBeCloseTo((tokens.input + 5 * tokens.output) / 1e6, 10);
});

/** A server on loopback that notes each request, and as a proxy tunnels every CONNECT back to itself. */
async function server(reply = "hello") {
  const seen = [];
  const note = ({ method, url, headers }) => seen.push({ method, url, headers });
  const http = createServer((incoming, response) => note(incoming) && response.end(reply));
  http.on("connect", (incoming, client) => {
    note(incoming);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(http.address().port, "127.0.0.1")).pipe(client);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close().closeAllConnections());
  return { seen, host: `127.0.0.1:${http.address().port}` };
}

async function tunnel(socketPath, host) {
  const [response, socket] = await once(request({ socketPath, method: "CONNECT", path: host }).end(), "connect");
  return { status: response.statusCode, socket };
}

function getThrough({ socket }) {
  socket.write("GET /package HTTP/1.0\r\n\r\n");
  return text(socket);
}

test("a provider is reached through HTTP_PROXY, and loopback never is", async () => {
  const proxy = await server(JSON.stringify({ choices: [] }));
  const { open, provider } = await gatewayTo(undefined, { env: { HTTP_PROXY: `http://me:p%40ss@${proxy.host}` } });
  const models = [{ model: "far-1", baseUrl: "http://models.invalid/v1" }, { model: "gpt-5.5" }];
  const session = await open({ models });
  await session.call("chat", { model: "far-1" });
  await session.call("chat");
  const headers = { "proxy-authorization": `Basic ${btoa("me:p@ss")}` };
  expect(proxy.seen).toMatchObject([{ url: "http://models.invalid/v1/chat/completions", headers }]);
  expect(provider.requests).toHaveLength(1);
});

test("an https provider is reached by a tunnel through https_proxy", async () => {
  const proxy = await server();
  const { open } = await gatewayTo(undefined, { env: { https_proxy: proxy.host }, patience: { unprovenSeconds: 0 } });
  await (await open({ models: [{ model: "gpt-5.5", baseUrl: "https://models.invalid" }] })).call("chat");
  expect(proxy.seen[0]).toMatchObject({ method: "CONNECT", url: "models.invalid:443" });
});

test("a host in NO_PROXY is reached directly", async () => {
  const proxy = await server();
  const { open, provider } = await gatewayTo(undefined, {
    env: { HTTP_PROXY: proxy.host, NO_PROXY: "a.invalid, 0.0.0.0" },
  });
  // This name of the mock is not one that counts as loopback.
  const baseUrl = provider.url.replace("127.0.0.1", "0.0.0.0");
  await (await open({ models: [{ model: "gpt-5.5", baseUrl }] })).call("chat");
  expect([proxy.seen.length, provider.requests.length]).toEqual([0, 1]);
});

test("allowHosts opens a proxy to those hosts alone, without the key", async () => {
  const [registry, other] = [await server(), await server()];
  const { open, provider } = await gatewayTo();
  const session = await open({ allowHosts: [registry.host, "127.0.0.1"] });
  const get = (host, socket = session.socket) => send(socket, `http://${host}/package?v=1`, "", { method: "GET" });

  expect(await get(registry.host)).toMatchObject({ status: 200, text: "hello" });
  expect(await getThrough(await tunnel(session.socket, registry.host))).toMatch(/hello$/);
  expect(registry.seen).toMatchObject([{ url: "/package?v=1", headers: { host: registry.host } }, { url: "/package" }]);
  expect(JSON.stringify(registry.seen)).not.toContain(provider.key);

  const closed = await open();
  const refused = [get(other.host), tunnel(session.socket, other.host)];
  refused.push(get(registry.host, closed.socket), tunnel(closed.socket, registry.host));
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([403, 403, 403, 403]);
  expect([registry.seen.length, other.seen.length]).toEqual([2, 0]);
});

test("an allowed host is reached through the machine's proxy, and its tunnel ends with the session", async () => {
  const proxy = await server();
  const session = await (await gatewayTo(undefined, { env: { HTTPS_PROXY: proxy.host } })).open({
    allowHosts: ["*.Registry.invalid"],
  });
  expect((await tunnel(session.socket, "otherregistry.invalid:443")).status).toBe(403);
  expect(await getThrough(await tunnel(session.socket, "files.registry.invalid:443"))).toMatch(/hello$/);
  expect(proxy.seen[0]).toMatchObject({ method: "CONNECT", url: "files.registry.invalid:443" });

  const { socket } = await tunnel(session.socket, "files.registry.invalid:443");
  await Promise.all([once(socket.resume(), "close"), session.close()]);
});
