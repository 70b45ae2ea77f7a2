import { once } from "node:events";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import { messageOf, UserError } from "../domain/errors.ts";
import { isObject, type Json, jsonOf } from "../domain/json.ts";
import { exactRedactor, type Redact } from "../domain/redact.ts";
import { duration } from "../domain/words.ts";
import type { ModelCall } from "./call.ts";
import { type Endpoint, requestHeaders } from "./endpoint.ts";
import { failureOf, type ProviderFailure } from "./failures.ts";
import { object, objects, objectsWithin } from "./formats/format.ts";
import type { Network } from "./network.ts";

const MOST_REPLY_BYTES = 64 * 2 ** 20;
const PASSED_HEADER = /^(content-type|(x-)?request-id|openai-model|x-codex-turn-state|x-reasoning-included)$/;
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|SSL|TLS/;
const WRITING = ["text", "content", "reasoning", "reasoning_content", "thinking", "partial_json", "arguments"];

/**
 * One try at the provider. A stream's opening events are held back until the model begins to write, since a rate limit
 * may yet follow them. Until then, and for a reply that is not streamed, a failure can be tried again unnoticed.
 */
export class ProviderAttempt {
  /** The provider may charge for it. */
  billable = true;
  finished = false;
  failure?: ProviderFailure;
  /** The provider ended its reply with an error. */
  erred = false;
  /** The provider's usage so far, and the characters that the model has written. */
  usage: Json = {};
  written = 0;
  /** The service tier that the provider says it used. */
  tier?: string;
  /** The model has begun to write or to reason. */
  hasBegun = false;
  /** The agent has been sent part of the reply. */
  hasSent = false;
  #status = 200;
  #headers: IncomingHttpHeaders = {};
  /** What the agent has yet to be sent. */
  #held = "";
  #heardAt = performance.now();
  #stall?: NodeJS.Timeout;
  readonly #hide: Redact;
  /** For errors alone: a header's value may be an ordinary word, which a model must be able to write. */
  readonly #hideAll: Redact;

  constructor(
    private readonly call: ModelCall,
    private readonly endpoint: Endpoint,
    private readonly key: string | undefined,
    private readonly response: ServerResponse,
    private readonly watch: { stallSeconds: number; onProgress(): void },
  ) {
    this.#hide = exactRedactor([key ?? ""]);
    this.#hideAll = exactRedactor([
      key ?? "",
      ...Object.values(endpoint.headers).flatMap((value) => [value, ...value.split(" ").slice(-1)]),
    ]);
  }

  /** After an abort it has neither finished nor failed. */
  async run(network: Network, dropped: AbortSignal): Promise<void> {
    const stalled = new AbortController();
    const signal = AbortSignal.any([dropped, stalled.signal]);
    const { stallSeconds } = this.watch;
    this.#heardAt = performance.now();
    this.#stall = setTimeout(() => {
      // An agent that does not read holds the stream up itself.
      if (this.response.writableNeedDrain) return this.#progress();
      if (!this.finished) this.failure ??= { kind: "stalled", message: `a silence of ${duration(stallSeconds)}` };
      stalled.abort();
    }, stallSeconds * 1000);
    try {
      const { statusCode, headers, body } = await this.#send(network, signal);
      this.#status = statusCode;
      this.#headers = headers;
      this.billable = statusCode < 300;
      const streamed = this.billable && String(headers["content-type"]).includes("text/event-stream");
      await (streamed ? this.#readStream(body, signal) : this.#readWhole(body));
      if (!this.finished) this.failure ??= { kind: "broken", message: "a reply that stopped short" };
    } catch (error) {
      if (error instanceof UserError || NEVER_SENT.test(String(object(error).code))) this.billable = false;
      if (error instanceof UserError) throw error;
      if (signal.aborted || this.finished) return;
      this.failure ??= { kind: "broken", message: `a failed connection: ${messageOf(error) || object(error).code}` };
    } finally {
      clearTimeout(this.#stall);
    }
  }

  /** An agent that hangs up on a provider which has long said nothing is not to blame. */
  failIfSilent(seconds: number): void {
    if (this.finished || performance.now() - this.#heardAt < seconds * 1000) return;
    this.failure ??= { kind: "broken", message: "a silence that the agent gave up on" };
  }

  /** Gives the agent the rest, unless a stream has opened and this cannot end it. */
  deliver(): void {
    if (!this.response.headersSent || this.finished || this.erred) this.#opened().end(this.#held);
  }

  #send(network: Network, signal: AbortSignal): Promise<Dispatcher.ResponseData> {
    const { call, endpoint } = this;
    const url = new URL(endpoint.base);
    url.pathname = url.pathname.replace(/\/$/, "") + call.path;
    for (const [name, value] of call.query) url.searchParams.set(name, value);
    const headers = { ...requestHeaders(call.headers, endpoint, this.key), "content-type": "application/json" };
    return network.request(url, {
      method: "POST",
      headers: { ...headers, "accept-encoding": "identity" },
      body: call.payload,
      signal,
    });
  }

  async #readWhole(body: AsyncIterable<Buffer>): Promise<void> {
    let whole = "";
    for await (const piece of decoded(body)) whole += piece;
    const payloads = this.billable ? objects(jsonOf(whole)) : [];
    for (const payload of payloads) this.#read(payload);
    this.#held = this.billable && !this.failure ? this.#hide(whole) : this.#hideAll(whole);
    if (!this.billable) this.failure = failureOf(this.#status, this.#held, this.#headers);
    this.finished = payloads.length > 0 && !this.failure;
  }

  async #readStream(body: AsyncIterable<Buffer>, signal: AbortSignal): Promise<void> {
    const parser = createParser({
      onEvent: ({ event, data }) => {
        const payload = jsonOf(data);
        if (isObject(payload)) this.#read(payload);
        else if (data === "[DONE]" && !this.failure) this.finished = true;
        if (isObject(payload) && this.call.unasked?.(payload)) return;
        this.#held += `${event ? `event: ${event}\n` : ""}data: ${(this.failure ? this.#hideAll : this.#hide)(data).replaceAll("\n", "\ndata: ")}\n\n`;
      },
      onComment: () => {
        if (this.hasSent) this.#held += this.call.format.keepAlive;
      },
    });
    for await (const piece of decoded(body)) {
      parser.feed(piece);
      if (this.failure) return;
      if (!this.hasBegun && !this.finished) continue;
      this.hasSent = true;
      const events = this.#held;
      this.#held = "";
      if (events && !this.response.req.socket.destroyed && !this.#opened().write(events)) {
        await once(this.response, "drain", { signal });
      }
    }
  }

  #read(payload: Json): void {
    const { usage, last, error, tier } = this.call.format.read(payload);
    if (typeof tier === "string") this.tier = tier;
    // Counts are cumulative, and a later event gives null for those that it does not repeat.
    for (const [name, value] of Object.entries(object(usage))) if (value !== null) this.usage[name] = value;
    const written = writingIn(payload);
    this.written += written;
    this.finished ||= Boolean(last);
    // Pings and empty chunks show only that the connection is open.
    if (written > 0 || payload.item || payload.content_block) {
      this.hasBegun = true;
      this.#progress();
    }
    if (!error) return;
    this.erred = true;
    this.finished = false;
    this.failure = failureOf(200, this.#hideAll(JSON.stringify({ error })));
  }

  #progress(): void {
    this.#heardAt = performance.now();
    this.#stall?.refresh();
    this.watch.onProgress();
  }

  #opened(): ServerResponse {
    if (this.response.headersSent) return this.response;
    const passed = Object.entries(this.#headers).filter(([name]) => PASSED_HEADER.test(name));
    const headers = Object.fromEntries(passed.map(([name, value]) => [name, this.#hide(String(value))]));
    return this.response.writeHead(this.#status, headers);
  }
}

async function* decoded(body: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MOST_REPLY_BYTES) throw new Error("the reply is larger than 64 MiB");
    yield decoder.decode(chunk, { stream: true });
  }
}

function writingIn({ delta, choices, candidates }: Json): number {
  if (typeof delta === "string") return delta.length;
  const pieces = objectsWithin([delta, choices, candidates]).flatMap((part) => WRITING.map((field) => part[field]));
  return pieces.reduce<number>((sum, piece) => sum + (typeof piece === "string" ? piece.length : 0), 0);
}
