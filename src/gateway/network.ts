import { once } from "node:events";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";

/** The gateway's way out, through the proxy that the usual variables name. */
export interface Network {
  request(url: URL, options: RequestOptions): Promise<Dispatcher.ResponseData>;
  /** A bare connection to the host and port of an https URL. */
  tunnel(url: URL, signal: AbortSignal): Promise<Duplex>;
  close(): Promise<void>;
}

type RequestOptions = Pick<Dispatcher.RequestOptions, "method" | "headers" | "body"> & { signal: AbortSignal };

// A reply that is not streamed says nothing until the model has finished.
const TIMEOUTS = { headersTimeout: 900_000, bodyTimeout: 600_000 };
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function openNetwork(env: Host["env"]): Network {
  const variable = (name: string): string | undefined => (env[name] || env[name.toUpperCase()])?.trim();
  const exempt = (variable("no_proxy") ?? "").split(/[,\s]+/).filter(Boolean);
  const proxies = new Map(
    ["http", "https"].flatMap((scheme) => {
      const name = [`${scheme}_proxy`, "all_proxy"].find(variable);
      return name ? [[`${scheme}:`, { name, value: String(variable(name)) }]] : [];
    }),
  );
  const proxyFor = (url: URL): URL | undefined => {
    const proxy = proxies.get(url.protocol);
    if (!proxy || LOOPBACK.test(url.hostname) || exempt.some((entry) => exempts(entry, url))) return undefined;
    return proxyUrl(proxy.name, proxy.value);
  };

  const direct = new Agent(TIMEOUTS);
  const proxied = new Map<string, Dispatcher>();
  const dispatcherFor = (url: URL): Dispatcher => {
    const uri = proxyFor(url)?.href;
    if (!uri) return direct;
    const dispatcher = proxied.get(uri) ?? new ProxyAgent({ uri, proxyTunnel: false, ...TIMEOUTS });
    proxied.set(uri, dispatcher);
    return dispatcher;
  };

  return {
    request: (url, options) =>
      dispatcherFor(url).request({ ...TIMEOUTS, ...options, origin: url.origin, path: url.pathname + url.search }),
    async tunnel(url, signal) {
      const proxy = proxyFor(url);
      if (proxy) return tunnelThrough(direct, proxy, `${url.hostname}:${portOf(url)}`, signal);
      const socket = connect({ host: url.hostname.replace(/^\[|\]$/g, ""), port: portOf(url), signal });
      await once(socket, "connect");
      return socket;
    },
    close: async () => void (await Promise.all([direct, ...proxied.values()].map((each) => each.destroy()))),
  };
}

export const portOf = (url: URL): number => Number(url.port) || (url.protocol === "https:" ? 443 : 80);

/** An entry of NO_PROXY covers its subdomains, as it does for curl. */
function exempts(entry: string, url: URL): boolean {
  const [, host, port] = /^\*?\.?(.*?)(?::(\d+))?$/.exec(entry.toLowerCase()) ?? [];
  return entry === "*" || (`.${url.hostname}`.endsWith(`.${host}`) && (!port || Number(port) === portOf(url)));
}

function proxyUrl(name: string, value: string): URL {
  const url = value.includes("://") ? value : `http://${value}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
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
