import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, posix } from "node:path";
import type { Environment } from "../domain/environment.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import { shellWord, withLineEnd } from "../domain/words.ts";
import { temporaryFolder } from "../store/scratch.ts";
import { type Engine, type EngineName, mountArg, openEngine } from "./engine.ts";
import { type Image, obtainImage } from "./images.ts";
import { fileSizePrelude, LAUNCHER, RELAY_PRELUDE } from "./launcher.ts";
import { limitsOf } from "./limits.ts";
import { type Bind, bindsOf, masksOf } from "./mounts.ts";
import { probe, type RunFolder, runSandboxed, type SandboxStart } from "./run.ts";
import {
  AGENT_HOME,
  GUEST,
  type Sandbox,
  type SandboxCommand,
  type SandboxContext,
  type SandboxFor,
} from "./sandbox.ts";
import { guestBinds, HOSTNAME, hostsFile, selfContainedGuestBinds } from "./system-files.ts";

/** Containers, through the podman or docker command. Each image is readied once. */
export async function openContainers(name: EngineName, context: SandboxContext): Promise<SandboxFor> {
  const engine = await openEngine(name, context.host);
  const readied = new Map<string, Promise<Sandbox>>();
  return (environment) => {
    const key = JSON.stringify([environment.image, environment.dockerfile]);
    const sandbox = readied.get(key) ?? ready(engine, context, environment);
    readied.set(key, sandbox);
    // A registry that was down may be up for the next trial.
    sandbox.catch(() => readied.delete(key));
    return sandbox;
  };
}

interface ContainerSetup {
  engine: Engine;
  context: SandboxContext;
  image: Image;
  guest: Bind[];
}

async function ready(engine: Engine, context: SandboxContext, environment: Environment): Promise<Sandbox> {
  const image = await obtainImage(engine, context, environment);
  const accounts = await accountBinds(engine, image, context.folder);
  const attempt = (own: Bind[]) => {
    const guest = [...own, ...accounts];
    return probe(container({ engine, context, image, guest }), context.folder, [`${GUEST}/node`, "-e", ""]);
  };
  try {
    // This machine's Node may need a newer C library than the image has, or another.
    return await attempt(await guestBinds(context.folder)).catch(async () =>
      attempt(await selfContainedGuestBinds(context.folder)),
    );
  } catch (error) {
    throw new UserError({
      code: "image-unusable",
      message: `${engine.name} cannot run ${environment.dockerfile ?? environment.image}. ${messageOf(error)}`,
      hint: `The image needs /bin/sh and this machine's architecture, and the engine must run on this machine. If crun refuses this machine's cgroups, install runc and set \`runtime = "runc"\` in containers.conf.`,
    });
  }
}

/** `whoami`, ssh and `os.userInfo()` fail for a uid that has no line in /etc/passwd, and Docker adds none. */
async function accountBinds(engine: Engine, image: Image, parent: string): Promise<Bind[]> {
  const [uid, gid] = engine.user.split(":");
  if (uid === "0") return [];
  const folder = await temporaryFolder(parent, "accounts");
  const added = { passwd: `agent:x:${uid}:${gid}::${AGENT_HOME}:/bin/sh`, group: `agent:x:${gid}:` };
  const run = ["run", "--rm", "--network=none", ...engine.runArgs, "--entrypoint=/bin/sh", image.digest, "-c"];
  const binds = Object.entries(added).map(async ([name, line]) => {
    // An image may lack `cat`, or the file. If it cannot run at all, the probe says why.
    const print = `while IFS= read -r line; do printf '%s\\n' "$line"; done </etc/${name}`;
    const own = await engine.call(...run, print).catch(() => "");
    writeFileSync(join(folder, name), `${withLineEnd(own)}${line}\n`);
    return { from: join(folder, name), to: `/etc/${name}` };
  });
  return Promise.all(binds);
}

function container(setup: ContainerSetup): Sandbox {
  const { engine, context, image } = setup;
  return {
    async run(command, signal) {
      const binds = bindsOf(command).map((bind) => ({ ...bind, to: moved(bind.to, image.workFolder, WORKSPACE) }));
      return runSandboxed(context, command, binds, signal, (folder) => startOf(setup, command, binds, folder));
    },
    async describe({ limits }) {
      if (limits && engine.ignoresLimits) {
        throw new UserError({
          code: "limits-ignored",
          message: `Rootless ${engine.name} cannot enforce \`limits\`, because this machine has version 1 cgroups.`,
          hint: "Boot with systemd.unified_cgroup_hierarchy=1, or remove `limits` from the environment.",
        });
      }
      return `${engine.name} ${image.content ?? image.digest}`;
    },
    async seed(_environment, folder) {
      if (!image.workFolder) return;
      const id = await engine.call("create", "--network=none", "--entrypoint=/bin/sh", image.digest);
      try {
        await engine.call("cp", `${id}:${image.workFolder}/.`, folder).catch((error) => {
          // An image may name a WORKDIR that it never made.
          if (!/no such file|could not find the file/i.test(messageOf(error))) throw error;
        });
      } finally {
        await engine.call("rm", "--force", "--volumes", id);
      }
    },
  };
}

const moved = (path: string, from: string | undefined, to: string): string =>
  from && isInside(from, path) ? posix.join(to, posix.relative(from, path)) : path;

/**
 * A container outlives the command that started it. So this shell, which is outside it and in a session of its own,
 * kills it when the pipe from the driver closes, and removes it whichever way the command ended.
 */
const RUN_AND_REMOVE = `engine=$1 name=$2; shift 2
exec 4<&0
"$engine" run --name "$name" "$@" <&4 3<&- 4<&- & client=$!
exec <&- 4<&- >/dev/null 2>&1
(read -r _ <&3; while kill -0 $client; do "$engine" kill "$name"; sleep 0.1; done) & watcher=$!
wait $client; status=$?
kill $watcher
"$engine" rm --force --volumes "$name" </dev/null
exit $status`;

function startOf(
  { engine, context, image, guest }: ContainerSetup,
  command: SandboxCommand,
  own: Bind[],
  folder: RunFolder,
): SandboxStart {
  const { network, gatewaySocket } = command;
  const { user } = engine;
  const variables = { PATH: `${image.path}:${GUEST}`, ...(user === "0:0" ? AS_ROOT : {}) };
  // The engine would make a missing folder through any link that the agent left on the way.
  const prelude = [
    `cd ${shellWord(image.cwd)} 2>/dev/null`,
    ...(gatewaySocket ? [RELAY_PRELUDE] : []),
    ...fileSizePrelude(command),
  ];
  const hosts = join(folder.path, "hosts");
  writeFileSync(hosts, hostsFile(network));

  const once = [{ from: hosts, to: "/etc/hosts" }, ...guest, ...folder.binds, ...own];
  const twins = once.map((bind) => ({ ...bind, to: moved(bind.to, WORKSPACE, image.workFolder ?? WORKSPACE) }));
  const binds = [...new Map([...once, ...twins].map((bind) => [bind.to, bind])).values()];
  const args = [
    ...["--rm", "--interactive", "--pull=never", "--log-driver=none", "--no-healthcheck", "--stop-timeout=0"],
    ...["--cap-drop=ALL", "--cap-add=DAC_OVERRIDE", "--cap-add=FOWNER"],
    ...["--security-opt=no-new-privileges", "--security-opt=label=disable"],
    ...(network ? ["--network=host"] : ["--network=none", `--hostname=${HOSTNAME}`]),
    ...[`--user=${user}`, `--workdir=${WORKSPACE}`, "--entrypoint=/bin/sh"],
    ...engine.runArgs,
    ...(engine.ignoresLimits ? [] : limitArgs(command)),
    ...[...binds, ...masksOf(binds, context.concealed, context.folder)].map(mountArg),
  ];
  const shell = ["-c", RUN_AND_REMOVE, "evolve-container", engine.name, `evolve-${randomUUID()}`];
  const argv: SandboxStart["argv"] = ["/bin/sh", ...shell, ...args, image.digest, LAUNCHER];
  return { argv, env: engine.env, stop: "pipe", remote: true, variables, prelude };
}

/** Claude Code runs unattended as root only if told that it is in a sandbox, and tar would try to give files away. */
const AS_ROOT = { IS_SANDBOX: "1", TAR_OPTIONS: "--no-same-owner" };

function limitArgs(command: SandboxCommand): string[] {
  const { memoryMb, cpus, processes } = limitsOf(command);
  return [
    `--pids-limit=${processes}`,
    ...[`--memory=${memoryMb}m`, `--memory-swap=${memoryMb}m`],
    ...(cpus ? [`--cpus=${Math.min(cpus, availableParallelism())}`] : []),
  ];
}
