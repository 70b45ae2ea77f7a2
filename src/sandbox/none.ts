import { once } from "node:events";
import { rmdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { basename, dirname, join, relative } from "node:path";
import { pipeline } from "node:stream";
import { UserError } from "../domain/errors.ts";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import { shellWord } from "../domain/words.ts";
import { packagedFile } from "../store/layout.ts";
import { launcherScript } from "./launcher.ts";
import { withMountPoints } from "./mount-points.ts";
import { type Bind, bindsOf } from "./mounts.ts";
import { networkSettings } from "./network.ts";
import { GATEWAY_URL, GUEST, type Sandbox, type SandboxCommand, type Site } from "./sandbox.ts";
import { type Stage, stageBinds, withStage, writeHome } from "./stage.ts";
import { type Keeper, supervise } from "./supervise.ts";
import { SYSTEM_PATH, variablesOf } from "./variables.ts";

/** No isolation, for `--unsafe-no-sandbox`. It keeps what a process can have without any: its own variables, home and group. */
export async function openNone(site: Site): Promise<Sandbox> {
  return {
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
      const start = (stage: Stage) => {
        const { keeper, stdin } = keeperOf(site, command, binds, stage, relay);
        return supervise(keeper, { ...command, stdin }, stage, signal);
      };
      return withLinks(command.workspace, binds, () => withStage(site.folder, {}, start)).finally(() => relay?.close());
    },
  };
}

/** The group is killed when the lifeline ends: on an abort, after the program, or at the driver's death. */
const WATCHER = "(trap '' TERM INT; read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec 3<&-";

function keeperOf(site: Site, command: SandboxCommand, binds: Bind[], stage: Stage, relay?: Server) {
  const settings = networkSettings(site.host, command);
  // The path goes into shell commands unquoted, so it must be a plain one.
  const workspace = join(stage.folder, "workspace");
  symlinkSync(command.workspace, workspace);
  const translate = translator([
    { from: packagedFile("dist/guest"), to: GUEST },
    { from: process.execPath, to: `${GUEST}/node` },
    ...(relay ? [{ from: `127.0.0.1:${(relay.address() as AddressInfo).port}`, to: new URL(GATEWAY_URL).host }] : []),
    ...stageBinds(stage, { ...command, workspace }).filter(({ to }) => to !== "/tmp"),
    ...settings.binds,
    ...binds.filter(({ to }) => !isInside(WORKSPACE, to)),
  ]);
  const translated = (texts: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, translate(text)]));

  const base = { PATH: `${dirname(process.execPath)}:${SYSTEM_PATH}`, TMPDIR: stage.tmp, ...settings.variables };
  const launch = {
    argv: command.argv.map(translate),
    variables: translated(variablesOf(command, base)),
    prelude: [`cd ${shellWord(workspace)} || exit`, WATCHER],
  };
  writeFileSync(stage.launcher, launcherScript(launch));
  writeHome(stage, translated(command.homeFiles));
  const keeper: Keeper = { argv: ["/bin/sh", stage.launcher], env: {}, stop: "lifeline" };
  return { keeper, stdin: translate(command.stdin ?? "") };
}

/** Rewrites the places that a sandbox would have, wherever text names one whole, to where they really are. */
function translator(binds: Bind[]): (text: string) => string {
  const places = new Map(binds.map(({ from, to }) => [to, from]));
  const longestFirst = [...places.keys()].sort((a, b) => b.length - a.length);
  const names = longestFirst.map((name) => name.replace(/[^\w/]/g, "\\$&")).join("|");
  const place = new RegExp(`(?<![\\w.~})-])(?:${names})(?![\\w-]|\\.\\w)`, "g");
  return (text) => text.replace(place, (name) => places.get(name) ?? name);
}

/** Links stand in for the mounts that lie in the workspace. */
function withLinks<T>(workspace: string, binds: Bind[], use: () => Promise<T>): Promise<T> {
  const inside = binds.filter(({ to }) => isInside(WORKSPACE, to));
  return withMountPoints(workspace, inside, async (made) => {
    for (const { from, to } of inside) {
      const path = join(workspace, relative(WORKSPACE, to));
      if (!made(to)) continue;
      (statSync(from).isDirectory() ? rmdirSync : rmSync)(path);
      symlinkSync(from, path);
    }
    return use();
  });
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
