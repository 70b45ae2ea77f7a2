import { existsSync, lstatSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isInside } from "../domain/paths.ts";
import { AGENT_ID, HOSTNAME, makeEtc } from "./etc.ts";
import { guestBinds } from "./guest.ts";
import { GATEWAY_SOCKET, LAUNCHER, launcherScript, limitsPrelude, relayPrelude } from "./launcher.ts";
import { withMountPoints } from "./mount-points.ts";
import { type Bind, bindsOf, masksOf } from "./mounts.ts";
import { networkSettings } from "./network.ts";
import { probe } from "./probe.ts";
import { AGENT_HOME, GUEST, type Sandbox, type SandboxCommand, type Site, WORKSPACE } from "./sandbox.ts";
import { type Stage, withStage } from "./stage.ts";
import { type Keeper, supervise } from "./supervise.ts";
import { SYSTEM_PATH, variablesOf } from "./variables.ts";

/** Namespaces over this machine's own /usr. */
export async function openBubblewrap(site: Site): Promise<Sandbox> {
  const [etc, guest] = await Promise.all([makeEtc(join(site.folder, "etc")), guestBinds(site.folder)]);
  const shared = [...systemArgs(site.concealed), ...guest.flatMap(bindArgs)];
  const open = (hardening: string[]) => probe(bubblewrap(site, etc, [...hardening, ...shared]), site);
  // Versions before 0.8, and setuid ones, cannot forbid nested user namespaces. No promise rests on that.
  return open(["--disable-userns"]).catch(() => open([]));
}

function bubblewrap(site: Site, sharedEtc: string, sharedArgs: string[]): Sandbox {
  async function keeperOf(command: SandboxCommand, binds: Bind[], stage: Stage): Promise<Keeper> {
    const { network, gatewaySocket, environment } = command;
    const settings = network ? networkSettings(site.host) : { variables: {}, binds: [] };
    const base = { PATH: `${GUEST}:${SYSTEM_PATH}`, SHELL: "/bin/bash", ...settings.variables };
    const prelude = [...(gatewaySocket ? [relayPrelude()] : []), ...limitsPrelude(environment.limits)];
    writeFileSync(
      stage.launcher,
      launcherScript({ argv: command.argv, variables: variablesOf(command, base), prelude }),
    );

    const ownEtc = network || binds.some(({ to }) => isInside("/etc", to));
    const all: Bind[] = [
      {
        from: ownEtc ? await makeEtc(join(stage.folder, "etc"), { network }) : sharedEtc,
        to: "/etc",
        writable: ownEtc,
      },
      { from: stage.launcher, to: LAUNCHER },
      { from: stage.home, to: AGENT_HOME, writable: true },
      { from: stage.tmp, to: "/tmp", writable: true },
      { from: command.workspace, to: WORKSPACE, writable: true },
      ...(gatewaySocket ? [{ from: gatewaySocket, to: GATEWAY_SOCKET }] : []),
      ...settings.binds,
      ...binds,
    ];
    const args = [
      ...ISOLATION,
      ...(network ? ["--share-net"] : []),
      ...sharedArgs,
      ...all.flatMap(bindArgs),
      ...maskArgs(binds, site.concealed),
      ...["--remount-ro", "/", "--chdir", WORKSPACE, "--unsetenv", "PATH"],
    ];
    return { argv: ["bwrap", ...args, "/bin/sh", LAUNCHER], env: { PATH: site.host.env.PATH ?? SYSTEM_PATH }, stop };
  }

  return {
    describe: async () => "bubblewrap",
    async run(command, signal) {
      const binds = bindsOf(command);
      return withMountPoints(command.workspace, binds, () =>
        withStage(site.folder, command, async (stage) =>
          supervise(await keeperOf(command, binds, stage), command, signal),
        ),
      );
    },
  };
}

const AS_ROOT = process.getuid?.() === 0;

const ISOLATION = [
  ...["--unshare-all", "--unshare-user", "--uid", AGENT_ID, "--gid", AGENT_ID, "--hostname", HOSTNAME],
  // With the launcher as process 1, bwrap's own arguments are not in /proc, and bwrap outlives all that is inside.
  ...["--as-pid-1", "--die-with-parent", "--new-session"],
  ...(AS_ROOT ? ["--cap-drop", "ALL"] : []),
];

function systemArgs(concealed: string[]): string[] {
  const roots = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"].filter(existsSync);
  const links = roots.filter((path) => lstatSync(path).isSymbolicLink());
  const binds = roots.filter((path) => !links.includes(path)).map((path) => ({ from: path, to: path }));
  return [
    ...binds.flatMap(bindArgs),
    ...links.flatMap((path) => ["--symlink", readlinkSync(path), path]),
    ...maskArgs(binds, concealed),
    ...["--proc", "/proc", "--dev", "/dev", "--symlink", "/tmp", "/var/tmp"],
    // The kernel lets root's files be written by root's sandbox, whatever its capabilities.
    ...(AS_ROOT ? ["--ro-bind", "/proc/sys", "/proc/sys"] : []),
  ];
}

const bindArgs = ({ from, to, writable }: Bind): string[] => [writable ? "--bind" : "--ro-bind", from, to];

const maskArgs = (binds: Bind[], concealed: string[]): string[] =>
  masksOf(binds, concealed).flatMap(({ to, folder }) => (folder ? ["--tmpfs", to] : ["--ro-bind", "/dev/null", to]));

/** Kills process 1, so that bwrap ends once the namespace is empty. Before there is one, bwrap's group is killed. */
function stop({ pid }: { pid?: number }): void {
  try {
    const first = Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"), 10);
    process.kill(first, "SIGKILL");
  } catch {
    process.kill(-Number(pid), "SIGKILL");
  }
}
