import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, posix } from "node:path";
import type { Environment } from "../domain/environment.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import { shellWord } from "../domain/words.ts";
import { type Engine, type EngineName, openEngine } from "./engine.ts";
import { HOSTNAME, hostsFile } from "./etc.ts";
import { guestBinds, selfContainedGuestBinds } from "./guest.ts";
import { type Image, obtainImage } from "./images.ts";
import { fileSizePrelude, LAUNCHER, launcherScript, RELAY_PRELUDE } from "./launcher.ts";
import { type Limits, limitsOf } from "./limits.ts";
import { withMountPoints } from "./mount-points.ts";
import { type Bind, bindsOf, masksOf } from "./mounts.ts";
import { networkSettings } from "./network.ts";
import { probe } from "./probe.ts";
import { GUEST, type Sandbox, type SandboxCommand, type Site } from "./sandbox.ts";
import { type Stage, stageBinds, withStage } from "./stage.ts";
import { type Keeper, supervise } from "./supervise.ts";
import { variablesOf } from "./variables.ts";

/** Containers, through the podman or docker command. Each image is readied once. */
export async function openContainers(name: EngineName, site: Site): Promise<Sandbox> {
  const engine = await openEngine(name, site.host);
  const readied = new Map<string, Promise<Required<Sandbox>>>();
  function sandboxOf(environment: Environment): Promise<Required<Sandbox>> {
    const key = JSON.stringify([environment.image, environment.dockerfile]);
    const sandbox = readied.get(key) ?? ready(engine, site, environment);
    readied.set(key, sandbox);
    // A registry that was down may be up for the next trial.
    sandbox.catch(() => readied.delete(key));
    return sandbox;
  }
  return {
    describe: async (environment) => (await sandboxOf(environment)).describe(environment),
    seed: async (environment, folder) => (await sandboxOf(environment)).seed(environment, folder),
    run: async (command, signal) => (await sandboxOf(command.environment)).run(command, signal),
  };
}

interface Setup {
  engine: Engine;
  site: Site;
  image: Image;
  guest: Bind[];
}

async function ready(engine: Engine, site: Site, environment: Environment): Promise<Required<Sandbox>> {
  const image = await obtainImage(engine, site, environment);
  const attempt = (guest: Bind[]) =>
    probe(container({ engine, site, image, guest }), site, [`${GUEST}/node`, "-e", ""]);
  try {
    // This machine's Node may need a newer C library than the image has, or another.
    return await attempt(await guestBinds(site.folder)).catch(async () =>
      attempt(await selfContainedGuestBinds(site.folder)),
    );
  } catch (error) {
    throw new UserError({
      code: "image-unusable",
      message: `${engine.name} cannot run ${environment.dockerfile ?? environment.image}. ${messageOf(error)}`,
      hint: `The image needs /bin/sh and this machine's architecture, and the engine must run on this machine. If crun refuses this machine's cgroups, install runc and set \`runtime = "runc"\` in containers.conf.`,
    });
  }
}

function container(setup: Setup): Required<Sandbox> {
  const { engine, site, image } = setup;
  const run: Sandbox["run"] = async (command, signal) => {
    const binds = bindsOf(command).map((bind) => ({ ...bind, to: moved(bind.to, image.workFolder, WORKSPACE) }));
    return withMountPoints(command.workspace, binds, () =>
      withStage(site.folder, command, (stage) =>
        supervise(keeperOf(setup, command, binds, stage), command, stage, signal),
      ),
    );
  };
  return {
    run,
    async describe({ limits }) {
      if (limits && engine.ignoresLimits) {
        throw new UserError({
          code: "limits-ignored",
          message: `Rootless ${engine.name} cannot enforce \`limits\` on this machine's cgroups, which are version 1.`,
          hint: "Boot with systemd.unified_cgroup_hierarchy=1, or remove `limits` from the environment.",
        });
      }
      return `${engine.name} ${image.digest}`;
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
 * kills it when the lifeline ends, and removes it whichever way the command ended.
 */
const KEEPER = `engine=$1 name=$2; shift 2
exec 4<&0
"$engine" run --name "$name" "$@" <&4 3<&- 4<&- & client=$!
exec <&- 4<&- >/dev/null 2>&1
(read -r _ <&3; while kill -0 $client; do "$engine" kill "$name"; sleep 0.1; done) & watcher=$!
wait $client; status=$?
kill $watcher
"$engine" rm --force --volumes "$name" </dev/null
exit $status`;

function keeperOf({ engine, site, image, guest }: Setup, command: SandboxCommand, own: Bind[], stage: Stage): Keeper {
  const { network, gatewaySocket } = command;
  const settings = networkSettings(site.host, command);
  // Whoever this is owns the workspace, so the driver can remove whatever the program leaves in it.
  const user = engine.rootless ? "0:0" : `${process.getuid?.()}:${process.getgid?.()}`;
  const base = { PATH: `${image.path}:${GUEST}`, ...(user === "0:0" ? AS_ROOT : {}), ...settings.variables };
  // The engine would make a missing folder through any link that the agent left on the way.
  const prelude = [
    `cd ${shellWord(image.cwd)} 2>/dev/null`,
    ...(gatewaySocket ? [RELAY_PRELUDE] : []),
    ...fileSizePrelude(command),
  ];
  writeFileSync(stage.launcher, launcherScript({ argv: command.argv, variables: variablesOf(command, base), prelude }));
  const hosts = join(stage.folder, "hosts");
  writeFileSync(hosts, hostsFile(network));

  const once = [{ from: hosts, to: "/etc/hosts" }, ...guest, ...stageBinds(stage, command), ...settings.binds, ...own];
  const twins = once.map((bind) => ({ ...bind, to: moved(bind.to, WORKSPACE, image.workFolder ?? WORKSPACE) }));
  const binds = [...new Map([...once, ...twins].map((bind) => [bind.to, bind])).values()];
  const args = [
    ...["--rm", "--interactive", "--pull=never", "--log-driver=none", "--no-healthcheck", "--stop-timeout=0"],
    ...["--cap-drop=ALL", "--cap-add=DAC_OVERRIDE", "--cap-add=FOWNER"],
    ...["--security-opt=no-new-privileges", "--security-opt=label=disable"],
    ...(network ? ["--network=host"] : ["--network=none", `--hostname=${HOSTNAME}`]),
    ...[`--user=${user}`, `--workdir=${WORKSPACE}`, "--entrypoint=/bin/sh"],
    ...engine.runArgs,
    ...(engine.ignoresLimits ? [] : limitArgs(limitsOf(command))),
    ...[...binds, ...masksOf(binds, site.concealed, site.folder)].map(mountArg),
  ];
  return {
    argv: [
      "/bin/sh",
      "-c",
      KEEPER,
      "evolve-keeper",
      engine.name,
      `evolve-${randomUUID()}`,
      ...args,
      image.digest,
      LAUNCHER,
    ],
    env: engine.env,
    stop: "lifeline",
    remote: true,
  };
}

/** Claude Code runs unattended as root only if told that it is in a sandbox, and tar would try to give files away. */
const AS_ROOT = { IS_SANDBOX: "1", TAR_OPTIONS: "--no-same-owner" };

function limitArgs({ memoryMb, cpus, processes }: Limits): string[] {
  return [
    `--pids-limit=${processes}`,
    ...[`--memory=${memoryMb}m`, `--memory-swap=${memoryMb}m`],
    ...(cpus ? [`--cpus=${Math.min(cpus, availableParallelism())}`] : []),
  ];
}

/** The value is a line of CSV, so a comma or a quote in a path stays in it. */
function mountArg({ from, to, writable }: Bind): string {
  const paths = [`source=${from}`, `target=${to}`].map((field) => `"${field.replaceAll('"', '""')}"`);
  return `--mount=${["type=bind", ...paths, ...(writable ? [] : ["readonly"])].join(",")}`;
}
