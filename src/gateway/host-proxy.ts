import { once, setMaxListeners } from "node:events";
import { chmod, open, rm } from "node:fs/promises";
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from "node:http";
import { basename, dirname, join } from "node:path";
import { addAbortSignal, type Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Dispatcher } from "undici";
import type { Host } from "../domain/project.ts";
import { temporaryFolder } from "../store/scratch.ts";
import { type Network, openNetwork, portOf } from "./network.ts";

const HOP_HEADER = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host)$/;

/** The socket of a sandbox that has no model. It is an HTTP proxy to the allowed hosts and no others. */
export async function withHostProxy<T>(
  host: Host,
  allowHosts: string[],
  use: (socket: string) => Promise<T>,
): Promise<T> {
  const network = openNetwork(host.env);
  const proxy = hostProxy(allowHosts, network);
  const server = createServer({ requestTimeout: 0 }, proxy.forward).on("connect", proxy.connect);
  const socket = await listenAlone(server, host.scratchDir);
  try {
    return await use(socket.path);
  } finally {
    proxy.close();
    await Promise.all([socket.close(), network.close()]);
  }
}

/** Handlers for a proxy's requests. They never add a key. */
export function hostProxy(allowHosts: readonly string[], network: Network) {
  const closing = new AbortController();
  const { signal } = closing;
  setMaxListeners(0, signal);
  const allowed = (address: string): URL | undefined => {
    const url = URL.canParse(address) ? new URL(address) : undefined;
    return url && allowHosts.some((entry) => allows(entry, url)) ? url : undefined;
  };

  return {
    close: () => closing.abort(),

    async forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
      const url = allowed(String(request.url));
      if (!url) return void response.writeHead(403).end("evolve: this host is not in `allowHosts`.\n");
      try {
        const method = request.method as Dispatcher.HttpMethod;
        const body = method === "GET" || method === "HEAD" ? null : request;
        const reply = await network.request(url, { method, headers: endToEnd(request.headers), body, signal });
        await pipeline(reply.body, response.writeHead(reply.statusCode, endToEnd(reply.headers)), { signal });
      } catch {
        if (!response.headersSent) response.writeHead(502).end();
      }
    },

    async connect(request: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
      addAbortSignal(signal, client).on("error", () => client.destroy());
      const url = allowed(`https://${request.url}`);
      const server = url && (await network.tunnel(url, signal).catch(() => undefined));
      if (!server) return void client.end(`HTTP/1.1 ${url ? "502 Bad Gateway" : "403 Forbidden"}\r\n\r\n`);
      client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      server.write(head);
      await Promise.allSettled([pipeline(client, server), pipeline(server, client)]);
    },
  };
}

/** An entry is `host` (ports 80 and 443), `host:port`, or either with `*.` in front for its subdomains. */
function allows(entry: string, url: URL): boolean {
  const [, host = "", port] = /^(?:https?:\/\/)?(.*?)(?::(\d+))?\/?$/.exec(entry.trim().toLowerCase()) ?? [];
  const named = host.startsWith("*.") ? url.hostname.endsWith(host.slice(1)) : url.hostname === host;
  return named && (port ? [Number(port)] : [80, 443]).includes(portOf(url));
}

const endToEnd = (headers: IncomingHttpHeaders): IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADER.test(name)));

/** Serves on a unix socket that is alone in a new folder. */
export async function listenAlone(server: Server, parent: string): Promise<{ path: string; close(): Promise<void> }> {
  const folder = await temporaryFolder(parent, "gateway");
  const path = join(folder, "gateway.sock");
  const alias = await shortAlias(path);
  await once(server.listen(alias.path), "listening");
  // A container may run as another user. On this side, the owner-only parent keeps others out.
  await Promise.all([chmod(folder, 0o755), chmod(path, 0o666)]);
  return {
    path,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
      await alias.close();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

/** A socket's address holds 108 bytes, which a long HOME fills. This name is short, and good until it is closed. */
export async function shortAlias(socket: string): Promise<{ path: string; close(): Promise<void> }> {
  const folder = await open(dirname(socket));
  return { path: `/proc/self/fd/${folder.fd}/${basename(socket)}`, close: () => folder.close() };
}
