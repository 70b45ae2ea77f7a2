import { setMaxListeners } from "node:events";
import { createServer } from "node:http";
import pLimit from "p-limit";
import type { SpendLimiter } from "../domain/budget.ts";
import type { Model } from "../domain/model.ts";
import type { Host } from "../domain/project.ts";
import { duration } from "../domain/words.ts";
import { noPrice } from "./access.ts";
import { Account } from "./account.ts";
import type { Throttle, Upstream } from "./exchange.ts";
import { hostProxy } from "./host-proxy.ts";
import { Lane } from "./lane.ts";
import { openNetwork } from "./network.ts";
import { PATIENCE, type Patience } from "./patience.ts";
import { type Prices, tariffOf } from "./prices.ts";
import { endpointOf, PROVIDERS, providerOf } from "./providers.ts";
import { type Desk, serve } from "./serve.ts";
import type { Gateway, Session, SessionReport, SessionTerms } from "./session.ts";
import { listenAlone } from "./socket.ts";

export interface GatewayOptions {
  host: Host;
  prices: Prices;
  limiter: SpendLimiter;
  simulatedUrl?: string;
  /** Called before each wait for a provider. */
  onThrottle?(throttle: Throttle): void;
  patience?: Partial<Patience>;
}

/** For one session. They bound the memory and the file descriptors that a sandbox can take. */
const MOST_REQUESTS = 16;
const MOST_CONNECTIONS = 256;

export async function openGateway(options: GatewayOptions): Promise<Gateway> {
  const upstreams = new Map<string, Promise<Upstream>>();
  const servers: { close(): void }[] = [];
  const desk: Desk = {
    ...options,
    patience: { ...PATIENCE, ...options.patience },
    network: openNetwork(options.host.env),
    upstreamOf(model) {
      const name = JSON.stringify([model.model, model.provider, model.baseUrl, model.keyEnv]);
      const upstream = upstreams.get(name) ?? findUpstream(model, options, servers);
      upstreams.set(name, upstream);
      return upstream;
    },
  };
  const sessions = new Set<Session>();
  return {
    async open(terms) {
      const session: Session = await openSession(terms, desk, () => sessions.delete(session));
      sessions.add(session);
      return session;
    },
    async close() {
      await Promise.all([...sessions].map((session) => session.close()));
      await desk.network.close();
      for (const server of servers) server.close();
    },
  };
}

export const describeThrottle = ({ model, reason, seconds }: Throttle): string =>
  `${model}: ${reason}. Waiting ${duration(seconds)}.`;

/** A server that it starts is added to `servers`. */
async function findUpstream(
  model: Model,
  { host, prices, limiter }: GatewayOptions,
  servers: object[],
): Promise<Upstream> {
  const endpoint = endpointOf(model, host.env);
  const tariff = await tariffOf(model, prices);
  if (!tariff && limiter.capped) throw noPrice(model);
  const server = await PROVIDERS.get(providerOf(model)).serve?.();
  if (server) servers.push(server);
  return { endpoint: server ? { ...endpoint, base: new URL(server.url) } : endpoint, tariff, lane: new Lane() };
}

async function openSession(terms: SessionTerms, desk: Desk, onClose: () => void): Promise<Session> {
  // An agent may pause for as long as its time cap lets it, so no connection times out.
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
  server.maxConnections = MOST_CONNECTIONS;
  const socket = await listenAlone(server, desk.host.scratchDir);

  const account = new Account(terms);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const proxy = hostProxy(terms.allowHosts, desk.network, closing.signal);
  const limit = pLimit(MOST_REQUESTS);
  server.on("connect", (request, client, head) => account.awaits(proxy.connect(request, client, head)));
  server.on("connection", (connection) => connection.setMaxListeners(0));
  server.on("request", (request, response) => {
    if (limit.pendingCount >= MOST_CONNECTIONS) return void request.socket.destroy();
    const proxied = /^https?:\/\//i.test(String(request.url));
    account.awaits(proxied ? proxy.forward(request, response) : limit(serve, request, response, account, desk));
  });

  const close = async (): Promise<SessionReport> => {
    account.clock.stop();
    closing.abort();
    await socket.close();
    return account.report().finally(onClose);
  };
  let report: Promise<SessionReport> | undefined;
  return { socket: socket.path, ended: account.ended, close: () => (report ??= close()) };
}
