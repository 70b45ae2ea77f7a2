import { existsSync, lstatSync, readFileSync, readlinkSync } from "node:fs";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import { LAUNCHER, LAZY_RELAY_PRELUDE, limitsPrelude, PERL, RELAY_PRELUDE } from "./launcher.ts";
import { limitsOf, watchOutOfMemory } from "./limits.ts";
import { type Bind, bindsOf, masksOf } from "./mounts.ts";
import { KILLED, probe, type RunFolder, runSandboxed, type SandboxStart } from "./run.ts";
import { GUEST, type Sandbox, type SandboxCommand, type SandboxContext, type SandboxFor } from "./sandbox.ts";
import { AGENT_ID, guestBinds, HOSTNAME, makeEtc } from "./system-files.ts";
import { SYSTEM_PATH } from "./variables.ts";

/** Namespaces over this machine's own /usr. */
export async function openBubblewrap(context: SandboxContext): Promise<SandboxFor> {
  const [etc, guest] = await Promise.all([makeEtc(context.folder), guestBinds(context.folder)]);
  const shared = [...systemArgs(context), ...guest.flatMap(bindArgs)];
  const open = (hardening: string[]) => probe(bubblewrap(context, etc, [...hardening, ...shared]), context.folder);
  // Versions before 0.8, and setuid ones, cannot forbid nested user namespaces. No promise rests on that.
  const sandbox = await open(["--disable-userns"]).catch(() => open([]));
  return async () => sandbox;
}

function bubblewrap(context: SandboxContext, sharedEtc: string, sharedArgs: string[]): Sandbox {
  // A relay that fails late would look like the agent's failure, so it starts late only once it has been seen to work.
  let relay = RELAY_PRELUDE;

  async function startOf(command: SandboxCommand, own: Bind[], folder: RunFolder): Promise<SandboxStart> {
    const { network, gatewaySocket } = command;
    const ownEtc = network || own.some(({ to }) => isInside("/etc", to));
    const etc = { from: ownEtc ? await makeEtc(folder.path, network) : sharedEtc, to: "/etc", writable: ownEtc };
    const binds = [etc, ...folder.binds, ...own];
    const args = [
      ...ISOLATION,
      ...(network ? ["--share-net"] : []),
      ...sharedArgs,
      ...[...binds, ...masksOf(own, context.concealed, context.folder)].flatMap(bindArgs),
      ...["--remount-ro", "/", "--chdir", WORKSPACE, "--unsetenv", "PATH"],
    ];
    return {
      argv: ["bwrap", ...args, "/bin/sh", LAUNCHER],
      env: { PATH: context.host.env.PATH ?? SYSTEM_PATH },
      stop,
      variables: { PATH: `${GUEST}:${SYSTEM_PATH}`, SHELL: "/bin/bash" },
      prelude: [...(gatewaySocket ? [relay] : []), ...limitsPrelude(command)],
    };
  }

  return {
    describe: async () => "bubblewrap",
    async run(command, signal) {
      const binds = bindsOf(command);
      const faultIfOutOfMemory = watchOutOfMemory(limitsOf(command).memoryMb);
      const exit = await runSandboxed(context, command, binds, signal, (folder) => startOf(command, binds, folder));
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

function systemArgs(context: SandboxContext): string[] {
  const roots = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"].filter(existsSync);
  const links = roots.filter((path) => lstatSync(path).isSymbolicLink());
  const binds = roots.filter((path) => !links.includes(path)).map((path) => ({ from: path, to: path }));
  return [
    ...[...binds, ...masksOf(binds, context.concealed, context.folder)].flatMap(bindArgs),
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
