import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import pLimit from "p-limit";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { type Model, modelKeysOf } from "../domain/model.ts";
import { duration } from "../domain/words.ts";
import { noPrice } from "./access.ts";
import { Account, type SessionEnding, type SessionReport, type SessionTerms } from "./account.ts";
import { Denial, FORMATS, formatOf, NotAllowed, readCall } from "./call.ts";
import { endpointOf } from "./endpoint.ts";
import { Exchange, type GatewayServices, type Throttle, type Upstream } from "./exchange.ts";
import { RETRY_LIMITS, type RetryLimits } from "./failures.ts";
import { hostProxy, listenAlone } from "./host-proxy.ts";
import { Keys } from "./keys.ts";
import { Lane } from "./lane.ts";
import { openNetwork } from "./network.ts";
import { type Prices, tariffOf } from "./prices.ts";
import { PROVIDERS, providerOf } from "./providers.ts";

/** A sandbox's one way out. It holds the keys, meters usage, and enforces the model, the caps and the budget. */
export interface Gateway {
  open(terms: SessionTerms): Promise<Session>;
  close(): Promise<void>;
}

/** One trial's use of the gateway. Its clock runs from `open`, and stops while the provider makes it wait. */
export interface Session {
  /** A unix socket, alone in its folder. */
  socket: string;
  /** Aborts when the session is over: a cap (time included), the budget or a fault. Its reason is the `SessionEnding`. */
  ended: AbortSignal;
  /** Waits until all requests are settled. */
  close(): Promise<SessionReport>;
}

interface GatewayOptions extends Pick<GatewayServices, "host" | "limiter" | "onThrottle"> {
  prices: Prices;
  patience?: Partial<RetryLimits>;
}

/** For one session. They bound the memory and the file descriptors that a sandbox can take. */
const MOST_REQUESTS = 16;
const MOST_CONNECTIONS = 256;

export async function openGateway(options: GatewayOptions): Promise<Gateway> {
  const upstreams = new Map<string, Promise<Upstream>>();
  const servers: { close(): void }[] = [];
  async function findUpstream(model: Model): Promise<Upstream> {
    const endpoint = endpointOf(model, options.host.env);
    const tariff = await tariffOf(model, options.prices);
    if (!tariff && options.limiter.capped) throw noPrice(model);
    const server = await PROVIDERS.get(providerOf(model)).serve?.();
    if (server) servers.push(server);
    return { endpoint: server ? { ...endpoint, base: new URL(server.url) } : endpoint, tariff, lane: new Lane() };
  }
  const services: GatewayServices = {
    ...options,
    patience: { ...RETRY_LIMITS, ...options.patience },
    network: openNetwork(options.host.env),
    keys: new Keys(options.host.env),
    upstreamOf(model) {
      const name = digestOfJson(modelKeysOf(model));
      const upstream = upstreams.get(name) ?? findUpstream(model);
      upstreams.set(name, upstream);
      return upstream;
    },
  };
  const sessions = new Set<Session>();
  return {
    async open(terms) {
      const session: Session = await openSession(terms, services, () => sessions.delete(session));
      sessions.add(session);
      return session;
    },
    async close() {
      await Promise.all([...sessions].map((session) => session.close()));
      await services.network.close();
      for (const server of servers) server.close();
    },
  };
}

export const describeThrottle = ({ reason, seconds }: Throttle): string => `${reason} Waiting ${duration(seconds)}.`;

async function openSession(terms: SessionTerms, services: GatewayServices, onClose: () => void): Promise<Session> {
  // An agent may pause for as long as its time cap lets it, so no connection times out.
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
  server.maxConnections = MOST_CONNECTIONS;
  const socket = await listenAlone(server, services.host.scratchDir);

  const account = new Account(terms);
  const proxy = hostProxy(terms.allowHosts, services.network);
  const limit = pLimit(MOST_REQUESTS);
  server.on("connect", (request, client, head) => account.awaits(proxy.connect(request, client, head)));
  server.on("connection", (connection) => connection.setMaxListeners(0));
  server.on("request", (request, response) => {
    if (limit.pendingCount >= MOST_CONNECTIONS) return void request.socket.destroy();
    const proxied = /^https?:\/\//i.test(String(request.url));
    account.awaits(proxied ? proxy.forward(request, response) : limit(serve, request, response, account, services));
  });

  const close = async (): Promise<SessionReport> => {
    account.clock.stop();
    proxy.close();
    await socket.close();
    return account.report().finally(onClose);
  };
  let report: Promise<SessionReport> | undefined;
  return { socket: socket.path, ended: account.ended, close: () => (report ??= close()) };
}

/** Answers one request to a model's API. */
async function serve(request: IncomingMessage, response: ServerResponse, account: Account, services: GatewayServices) {
  try {
    const call = await readCall(request, account.terms.models);
    const upstream = await account.clock.stoppedDuring(services.upstreamOf(call.model));
    const reached = call.free ? undefined : account.meter.reached(account.underWay);
    if (reached) account.end({ kind: "cap", cap: reached });
    if (!account.ending && !request.socket.destroyed)
      await new Exchange(call, response, account, upstream, services).run();
    const cap = account.meter.exceeded();
    if (cap) account.end({ kind: "cap", cap });
  } catch (error) {
    if (error instanceof Denial) {
      services.host.log.debug({ trial: account.terms.trial, reason: error.message }, "refused a request");
      if (error instanceof NotAllowed) account.notAllowed(error);
      deny(request, response, error);
    } else if (error instanceof UserError) {
      account.end({ kind: "fault", cause: "key", message: `${error.message} ${error.hint}` });
    } else if (request.complete) {
      account.end({ kind: "fault", cause: "harness", message: services.host.redact(`The gateway failed: ${error}`) });
    }
  }
  if (!response.headersSent && account.ending) deny(request, response, denialOf(account.ending));
}

/** 402 is the one status that no agent retries. What the provider said of a fault stays outside the sandbox. */
function denialOf(ending: SessionEnding): Denial {
  if (ending.kind === "budget") return new Denial(402, "budget_spent", "The run's budget is spent.");
  if (ending.kind === "cap") return new Denial(402, "cap_reached", `The trial has reached its cap on ${ending.cap}.`);
  return new Denial(402, "trial_stopped", `The trial was stopped by a ${ending.cause} fault.`);
}

function deny(request: IncomingMessage, response: ServerResponse, { status, code, message }: Denial): void {
  const body = (formatOf(request) ?? FORMATS.anthropic).error(status, code, `evolve: ${message}`);
  response.writeHead(status, { "content-type": "application/json", "x-should-retry": "false" });
  response.end(JSON.stringify(body));
}
