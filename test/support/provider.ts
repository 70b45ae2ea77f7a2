import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { WIRES } from "./wires.ts";

export interface MockRequest {
  /** Counts from 0 over all requests, failed ones included. */
  index: number;
  format: keyof typeof WIRES;
  path: string;
  model: string;
  key?: string;
  headers: IncomingHttpHeaders;
  stream: boolean;
  /** The body as it came, and parsed. */
  text: string;
  body;
  /** The names of the tools on offer, and what the calls so far gave back. */
  tools: string[];
  toolResults: string[];
}

export interface Reply {
  text?: string;
  /** A string as `input` makes it a `custom_tool_call` of the Responses API. */
  tool?: { name: string; input: object | string };
  /** Runs a command with whichever shell tool the request offers. */
  shell?: string;
  /** The kinds do not overlap, except that `cacheWriteHour` is part of `cacheWrite`. `null` reports none. */
  usage?: Partial<typeof USAGE> | null;
  /** The limit on tokens ended it. OpenAI's APIs alone show this. */
  cutShort?: boolean;
  /** The model declines to answer. Messages alone shows this. */
  refuses?: boolean;
  /** Fails with this status and a body in the provider's shape. */
  status?: number;
  error?: { type?: string; code?: string | number; message?: string; details?: unknown };
  /** The service tier that an OpenAI reply says it used. Default: the one that was asked for. */
  tier?: string;
  retryAfter?: number | string;
  headers?: Record<string, string>;
  /**
   * Drops the connection before the headers or half way, or ends the stream early. Or it sends an error event, half way
   * (`error`) or straight after the opening event (`refusal`).
   */
  cut?: "before" | "midway" | "quietly" | "error" | "refusal";
  /** A stream stops half way, once the model has begun to write, until this resolves. */
  pause?: Promise<unknown>;
}

export type Script = (request: MockRequest) => Reply | Promise<Reply>;

/** What a reply reports for each kind that it does not state. */
export const USAGE = { input: 100, output: 20, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, thinking: 0 };

/** A scripted provider on loopback, closed when the test ends. */
export async function mockProvider(script?: Script) {
  const provider = await startProvider(script);
  onTestFinished(provider.close);
  return provider;
}

/** One reply for each tool result so far, so that a retry gets the same step again. The last one repeats. */
export const steps =
  (...replies: Reply[]): Script =>
  ({ toolResults }) =>
    replies[Math.min(toolResults.length, replies.length - 1)];

export async function startProvider(script: Script = () => ({ text: "done" })) {
  const requests: MockRequest[] = [];
  const server = createServer({ noDelay: true }, async (incoming, response) => {
    const text = await readText(incoming).catch(() => undefined);
    const format = Object.keys(WIRES).find((name) => WIRES[name].path.test(incoming.url));
    if (text === undefined || !format) return response.writeHead(404).end("{}");
    const request = describe(incoming, format, text, requests.length);
    requests.push(request);
    if (/count_?tokens|input_tokens/i.test(request.path))
      return json(response, 200, { input_tokens: 7, totalTokens: 7 });
    await answer(request, await script(request), response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const key = "real-key-0123456789";
  return {
    url,
    key,
    requests,
    /** The variables that send a gateway here for all three providers. */
    env: {
      ANTHROPIC_BASE_URL: url,
      OPENAI_BASE_URL: `${url}/v1`,
      GOOGLE_GEMINI_BASE_URL: url,
      ANTHROPIC_API_KEY: key,
      OPENAI_API_KEY: key,
      GEMINI_API_KEY: key,
    },
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

function describe({ url: path, headers }, format, text, index): MockRequest {
  const body = JSON.parse(text);
  return {
    ...{ index, format, path, headers, text, body },
    model: body.model ?? /models\/(.+):/.exec(path)?.[1],
    key: headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers.authorization?.replace("Bearer ", ""),
    stream: body.stream === true || path.includes(":streamGenerateContent"),
    tools: WIRES[format].tools(body),
    toolResults: WIRES[format]
      .results(body)
      .map((result) => (typeof result === "string" ? result : JSON.stringify(result))),
  };
}

async function answer(request: MockRequest, reply: Reply, response) {
  const wire = WIRES[request.format];
  if (reply.cut === "before") return response.destroy();
  for (const [name, value] of Object.entries(reply.headers ?? {})) response.setHeader(name, value);
  if (reply.retryAfter !== undefined) response.setHeader("retry-after", String(reply.retryAfter));
  if (reply.status) return json(response, reply.status, wire.error(reply.status, reply.error));

  const tool = reply.shell === undefined ? reply.tool : shellCall(request.tools, reply.shell);
  const usage = reply.usage === null ? undefined : { ...USAGE, ...reply.usage };
  const turn = {
    tier: request.body.service_tier,
    ...reply,
    id: request.index,
    model: request.model,
    text: reply.text ?? (tool ? "" : "done"),
    tool,
    usage,
  };
  if (!request.stream && !reply.cut) return json(response, 200, wire.whole(turn));

  response.writeHead(200, { "content-type": request.stream ? "text/event-stream" : "application/json" });
  const parts = request.stream ? wire.events(turn, request.body).map(wire.frame) : ['{"id":', "1}"];
  const half = Math.floor(parts.length / 2);
  for (const [at, part] of parts.slice(0, reply.cut && (reply.cut === "refusal" ? 1 : half)).entries()) {
    await new Promise((resolve) => response.write(part, resolve));
    if (at === half - 1) await reply.pause;
  }
  if (reply.cut === "midway") return response.destroy();
  // The error comes in a packet of its own, as it does from a provider.
  if (reply.cut === "refusal") await sleep(20);
  const errs = request.stream && (reply.cut === "error" || reply.cut === "refusal");
  response.end(errs ? wire.frame(wire.streamError(reply.error)) : undefined);
}

function shellCall(tools: string[], command: string) {
  const calls = {
    Bash: { command },
    bash: { command, description: "Run a command" },
    run_shell_command: { command },
    exec_command: { cmd: command },
    exec: `text(await tools.exec_command(${JSON.stringify({ cmd: command })}))`,
  };
  const name = Object.keys(calls).find((known) => tools.includes(known));
  return name ? { name, input: calls[name] } : { name: tools[0], input: { command } };
}

function json(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
