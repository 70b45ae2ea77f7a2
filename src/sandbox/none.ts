import { once } from "node:events";
import { rmdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { open } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { basename, dirname, join, relative } from "node:path";
import { pipeline } from "node:stream";
import { UserError } from "../domain/errors.ts";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import { literalRegex, shellWord } from "../domain/words.ts";
import { packagedFile } from "../store/layout.ts";
import { type Bind, bindsOf } from "./mounts.ts";
import { type RunFolder, runSandboxed, type SandboxStart } from "./run.ts";
import { GATEWAY_URL, GUEST, type SandboxCommand, type SandboxContext, type SandboxFor } from "./sandbox.ts";
import { SYSTEM_PATH } from "./variables.ts";

/** No isolation, for `--unsafe-no-sandbox`. It keeps what a process can have without any: its own variables, home and group. */
export async function openNone(context: SandboxContext): Promise<SandboxFor> {
  return async () => ({
    async describe(environment) {
      if (!environment.image && !environment.dockerfile) return "none";
      throw new UserError({
        code: "image-needs-sandbox",
        message: `${environment.dockerfile ?? environment.image} needs a container.`,
        hint: "Run without --unsafe-no-sandbox. With `sandbox: podman` or `sandbox: docker`, it needs no bubblewrap.",
      });
    },
    async run(command, signal) {
      const binds = bindsOf(command);
      const relay = command.gatewaySocket ? await openRelay(command.gatewaySocket) : undefined;
      const start = (folder: RunFolder) => startOf(command, binds, folder, relay);
      return runSandboxed(context, command, binds, signal, start).finally(() => relay?.close());
    },
  });
}

/** The group is killed when the pipe from the driver closes: on an abort, after the program, or at the driver's death. */
const WATCHER = "(trap '' TERM INT; read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec 3<&-";

function startOf(command: SandboxCommand, binds: Bind[], folder: RunFolder, relay?: Server): SandboxStart {
  // Links stand in for the mounts that lie in the workspace.
  for (const { from, to } of binds.filter(({ to }) => folder.isNewMountPoint(to))) {
    const path = join(command.workspace, relative(WORKSPACE, to));
    (statSync(from).isDirectory() ? rmdirSync : rmSync)(path);
    symlinkSync(from, path);
  }
  // The path goes into shell commands unquoted, so it must be a plain one.
  const workspace = join(folder.path, "workspace");
  symlinkSync(command.workspace, workspace);
  const translate = translator([
    { from: packagedFile("dist/guest"), to: GUEST },
    { from: process.execPath, to: `${GUEST}/node` },
    ...(relay ? [{ from: `127.0.0.1:${(relay.address() as AddressInfo).port}`, to: new URL(GATEWAY_URL).host }] : []),
    ...folder.binds.filter(({ to }) => to !== "/tmp"),
    { from: workspace, to: WORKSPACE },
    ...binds.filter(({ to }) => !isInside(WORKSPACE, to)),
  ]);
  const variables = { PATH: `${dirname(process.execPath)}:${SYSTEM_PATH}`, TMPDIR: folder.tmp };
  const prelude = [`cd ${shellWord(workspace)} || exit`, WATCHER];
  return { argv: ["/bin/sh", folder.launcher], env: {}, stop: "pipe", variables, prelude, translate };
}

/** Rewrites the places that a sandbox would have, wherever text names one whole, to where they really are. */
function translator(binds: Bind[]): (text: string) => string {
  const places = new Map(binds.map(({ from, to }) => [to, from]));
  const longestFirst = [...places.keys()].sort((a, b) => b.length - a.length);
  const names = longestFirst.map(literalRegex).join("|");
  const place = new RegExp(`(?<![\\w.~})-])(?:${names})(?![\\w-]|\\.\\w)`, "g");
  return (text) => text.replace(place, (name) => places.get(name) ?? name);
}

/** With no network of its own, each trial needs a port of its own. */
async function openRelay(socket: string): Promise<Server> {
  // A socket's address holds 108 bytes, and its real path may be longer.
  const folder = await open(dirname(socket));
  const path = `/proc/self/fd/${folder.fd}/${basename(socket)}`;
  const server = createServer({ allowHalfOpen: true }, (client) => {
    pipeline(client, connect({ path, allowHalfOpen: true }), client, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.on("close", () => folder.close());
}
