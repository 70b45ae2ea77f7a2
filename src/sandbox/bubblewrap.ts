import { existsSync, lstatSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import { AGENT_ID, HOSTNAME, makeEtc } from "./etc.ts";
import { guestBinds } from "./guest.ts";
import { LAUNCHER, LAZY_RELAY_PRELUDE, launcherScript, limitsPrelude, PERL, RELAY_PRELUDE } from "./launcher.ts";
import { limitsOf } from "./limits.ts";
import { watchOutOfMemory } from "./memory.ts";
import { withMountPoints } from "./mount-points.ts";
import { type Bind, bindsOf, masksOf } from "./mounts.ts";
import { networkSettings } from "./network.ts";
import { probe } from "./probe.ts";
import { GUEST, type Sandbox, type SandboxCommand, type Site } from "./sandbox.ts";
import { type Stage, stageBinds, withStage } from "./stage.ts";
import { type Keeper, KILLED, supervise } from "./supervise.ts";
import { SYSTEM_PATH, variablesOf } from "./variables.ts";

/** Namespaces over this machine's own /usr. */
export async function openBubblewrap(site: Site): Promise<Sandbox> {
  const [etc, guest] = await Promise.all([makeEtc(site.folder), guestBinds(site.folder)]);
  const shared = [...systemArgs(site), ...guest.flatMap(bindArgs)];
  const open = (hardening: string[]) => probe(bubblewrap(site, etc, [...hardening, ...shared]), site);
  // Versions before 0.8, and setuid ones, cannot forbid nested user namespaces. No promise rests on that.
  return open(["--disable-userns"]).catch(() => open([]));
}

function bubblewrap(site: Site, sharedEtc: string, sharedArgs: string[]): Sandbox {
  // A relay that fails late would look like the agent's failure, so it starts late only once it has been seen to work.
  let relay = RELAY_PRELUDE;

  async function keeperOf(command: SandboxCommand, own: Bind[], stage: Stage): Promise<Keeper> {
    const { argv, network, gatewaySocket } = command;
    const settings = networkSettings(site.host, command);
    const base = { PATH: `${GUEST}:${SYSTEM_PATH}`, SHELL: "/bin/bash", ...settings.variables };
    const prelude = [...(gatewaySocket ? [relay] : []), ...limitsPrelude(command)];
    writeFileSync(stage.launcher, launcherScript({ argv, variables: variablesOf(command, base), prelude }));

    const ownEtc = network || own.some(({ to }) => isInside("/etc", to));
    const etc = { from: ownEtc ? await makeEtc(stage.folder, network) : sharedEtc, to: "/etc", writable: ownEtc };
    const binds = [etc, ...stageBinds(stage, command), ...settings.binds, ...own];
    const args = [
      ...ISOLATION,
      ...(network ? ["--share-net"] : []),
      ...sharedArgs,
      ...[...binds, ...masksOf(own, site.concealed, site.folder)].flatMap(bindArgs),
      ...["--remount-ro", "/", "--chdir", WORKSPACE, "--unsetenv", "PATH"],
    ];
    return { argv: ["bwrap", ...args, "/bin/sh", LAUNCHER], env: { PATH: site.host.env.PATH ?? SYSTEM_PATH }, stop };
  }

  return {
    describe: async () => "bubblewrap",
    async run(command, signal) {
      const binds = bindsOf(command);
      const start = async (stage: Stage) => supervise(await keeperOf(command, binds, stage), command, stage, signal);
      const faultIfOutOfMemory = watchOutOfMemory(limitsOf(command).memoryMb);
      const exit = await withMountPoints(command.workspace, binds, () => withStage(site.folder, command, start));
      if (exit.exitCode === KILLED && !exit.exceeded) faultIfOutOfMemory();
      if (command.gatewaySocket && exit.exitCode !== undefined && existsSync(PERL)) relay = LAZY_RELAY_PRELUDE;
      return exit;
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

function systemArgs(site: Site): string[] {
  const roots = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"].filter(existsSync);
  const links = roots.filter((path) => lstatSync(path).isSymbolicLink());
  const binds = roots.filter((path) => !links.includes(path)).map((path) => ({ from: path, to: path }));
  return [
    ...[...binds, ...masksOf(binds, site.concealed, site.folder)].flatMap(bindArgs),
    ...links.flatMap((path) => ["--symlink", readlinkSync(path), path]),
    ...["--proc", "/proc", "--dev", "/dev", "--symlink", "/tmp", "/var/tmp"],
    // The kernel lets root's files be written by root's sandbox, whatever its capabilities.
    ...(AS_ROOT ? ["--ro-bind", "/proc/sys", "/proc/sys"] : []),
  ];
}

const bindArgs = ({ from, to, writable }: Bind): string[] => [writable ? "--bind" : "--ro-bind", from, to];

/** Kills process 1, so that bwrap ends once the namespace is empty. Before there is one, bwrap's group is killed. */
function stop(pid: number): void {
  const children = () => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8");
  if (!kill(() => Number.parseInt(children(), 10))) kill(() => -pid);
}

/** The process may not exist yet, or any more. */
function kill(find: () => number): boolean {
  try {
    return process.kill(find(), "SIGKILL");
  } catch {
    return false;
  }
}
