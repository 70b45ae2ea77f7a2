import { once } from "node:events";
import { request } from "node:http";
import { onTestFinished } from "vitest";
import { openGateway } from "../../src/gateway/gateway.ts";
import { mockProvider } from "./provider.ts";
import { testHost } from "./scratch.ts";

const chatBody = (model, content, stream) => ({
  model,
  stream,
  max_tokens: 1000,
  messages: [{ role: "user", content }],
});

/** For each API: a model of its maker's, and a request that says `text`. */
export const APIS = {
  anthropic: { model: "claude-sonnet-4-6", path: () => "/v1/messages", body: chatBody },
  chat: { model: "gpt-5.5", path: () => "/v1/chat/completions", body: chatBody },
  responses: {
    model: "gpt-5.5",
    path: () => "/v1/responses",
    body: (model, content, stream) => ({ model, stream, input: [{ role: "user", content }] }),
  },
  gemini: {
    model: "gemini-3.1-pro-preview",
    path: (model, stream) => `/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    body: (_model, text) => ({ contents: [{ role: "user", parts: [{ text }] }] }),
  },
};

/** A limiter without a cap, which lists what it was charged. */
export function openPurse() {
  const charges = [];
  return { charges, hold: async () => ({ settle: async (usd) => void charges.push(usd) }) };
}

/** A gateway in front of a mock provider. `env` may be a function of the mock. */
export async function gatewayTo(script, { env = {}, ...options } = {}) {
  const provider = await mockProvider(script);
  const host = testHost({ ...provider.env, ...(typeof env === "function" ? env(provider) : env) });
  const settings = { host, prices: {}, limiter: openPurse(), ...options };
  const gateway = await openGateway({ ...settings, patience: { backoffMs: 2, ...options.patience } });
  onTestFinished(() => gateway.close());

  async function open(terms = {}) {
    const models = Object.values(APIS).map(({ model }) => ({ model }));
    const session = await gateway.open({ trial: "t", models, caps: {}, targets: {}, allowHosts: [], ...terms });
    const call = (api = "anthropic", { text = "hi", stream = false, model = APIS[api].model, extra, ...rest } = {}) =>
      send(session.socket, APIS[api].path(model, stream), { ...APIS[api].body(model, text, stream), ...extra }, rest);
    return { ...session, call };
  }
  return { ...settings, provider, gateway, open };
}

/** Gives what arrived, and whether the connection was `cut` before its end. */
export async function send(socketPath, path, body, { onData, ...options } = {}) {
  const sent = request({ socketPath, path, method: "POST", agent: false, ...options }).on("error", () => {});
  const [response] = await once(sent.end(typeof body === "string" ? body : JSON.stringify(body)), "response");
  const reply = { status: response.statusCode, headers: response.headers, text: "", cut: false };
  try {
    for await (const piece of response.setEncoding("utf8")) {
      reply.text += piece;
      onData?.(piece);
    }
  } catch {
    reply.cut = true;
  }
  return reply;
}

export function deferred() {
  let resolve;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
