import { once } from "node:events";
import { chmod, mkdtemp, open, rm } from "node:fs/promises";
import type { Server } from "node:http";
import { basename, dirname, join } from "node:path";

/** Serves on a unix socket that is alone in a new folder. */
export async function listenAlone(server: Server, parent: string): Promise<{ path: string; close(): Promise<void> }> {
  const folder = await mkdtemp(join(parent, "gateway-"));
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
