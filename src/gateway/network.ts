import { once } from "node:events";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";

export type Network = ReturnType<typeof openNetwork>;
type RequestOptions = Pick<Dispatcher.RequestOptions, "method" | "headers" | "body"> & { signal: AbortSignal };

// A reply that is not streamed says nothing until the model has finished, and a stream on the flex tier may queue as long.
const TIMEOUTS = { headersTimeout: 900_000, bodyTimeout: 900_000 };
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** The gateway's way out, through the proxy that the usual variables name. */
export function openNetwork(env: Host["env"]) {
  const direct = new Agent(TIMEOUTS);
  const dispatchers = new Map<string, Dispatcher>([["", direct]]);
  return {
    request(url: URL, options: RequestOptions): Promise<Dispatcher.ResponseData> {
      const uri = proxyFor(url, env)?.href ?? "";
      const dispatcher = dispatchers.get(uri) ?? new ProxyAgent({ uri, proxyTunnel: false, ...TIMEOUTS });
      dispatchers.set(uri, dispatcher);
      return dispatcher.request({ ...TIMEOUTS, ...options, origin: url.origin, path: url.pathname + url.search });
    },
    /** A bare connection to the host and port of an https URL. */
    async tunnel(url: URL, signal: AbortSignal): Promise<Duplex> {
      const proxy = proxyFor(url, env);
      if (proxy) return tunnelThrough(direct, proxy, `${url.hostname}:${portOf(url)}`, signal);
      const socket = connect({ host: url.hostname.replace(/^\[|\]$/g, ""), port: portOf(url), signal });
      await once(socket, "connect");
      return socket;
    },
    close: async () => void (await Promise.all([...dispatchers.values()].map((each) => each.destroy()))),
  };
}

export const portOf = (url: URL): number => Number(url.port) || (url.protocol === "https:" ? 443 : 80);

/** An entry of NO_PROXY covers its subdomains, as it does for curl. */
function exempts(entry: string, url: URL): boolean {
  const [, host, port] = /^\*?\.?(.*?)(?::(\d+))?$/.exec(entry.toLowerCase()) ?? [];
  return entry === "*" || (`.${url.hostname}`.endsWith(`.${host}`) && (!port || Number(port) === portOf(url)));
}

/** undici's `EnvHttpProxyAgent` would read this process's variables, and leave subdomains out of NO_PROXY. */
function proxyFor(url: URL, env: Host["env"]): URL | undefined {
  const variable = (name: string): string => (env[name] || env[name.toUpperCase()] || "").trim();
  const name = [url.protocol.replace(":", "_proxy"), "all_proxy"].find(variable);
  const exempt = variable("no_proxy").match(/[^,\s]+/g) ?? [];
  if (!name || LOOPBACK.test(url.hostname) || exempt.some((entry) => exempts(entry, url))) return undefined;
  const address = variable(name).includes("://") ? variable(name) : `http://${variable(name)}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  throw new UserError({
    code: "bad-proxy",
    message: `${name.toUpperCase()} is not an http or https URL.`,
    hint: "Set HTTPS_PROXY to one such as http://proxy:3128, or list the host in NO_PROXY.",
  });
}

async function tunnelThrough(agent: Dispatcher, proxy: URL, host: string, signal: AbortSignal): Promise<Duplex> {
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { host, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) };
  const { statusCode, socket } = await agent.connect({ origin: proxy.origin, path: host, headers, signal });
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the proxy answered ${statusCode}`);
}
