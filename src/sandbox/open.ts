import { existsSync, readFileSync, realpathSync } from "node:fs";
import type { Environment } from "../domain/environment.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { packagedFile } from "../store/layout.ts";
import { temporaryFolder } from "../store/scratch.ts";
import { openBubblewrap } from "./bubblewrap.ts";
import { openContainers } from "./container.ts";
import { checkMounts } from "./mounts.ts";
import { openNone } from "./none.ts";
import type { Sandbox, SandboxContext, SandboxFor } from "./sandbox.ts";
import { Toolchains } from "./toolchains.ts";

const KINDS = {
  bubblewrap: { open: openBubblewrap, remedy: bubblewrapRemedy },
  podman: { open: (context: SandboxContext) => openContainers("podman", context), remedy: engineRemedy },
  docker: { open: (context: SandboxContext) => openContainers("docker", context), remedy: engineRemedy },
  none: { open: openNone, remedy: () => "" },
};
export type SandboxKind = keyof typeof KINDS;

export interface SandboxOptions {
  kind: SandboxKind;
  /** The repository, the project's home and the corpus: kept out of sight even under /usr or inside a mount. */
  conceal?: string[];
}

/** A sandbox that has been seen to work. Its files lie in the host's scratch folder, so there is nothing to close. */
export async function openSandbox(host: Host, { kind, conceal = [] }: SandboxOptions): Promise<Required<Sandbox>> {
  const folder = await temporaryFolder(host.scratchDir, "sandbox");
  const context: SandboxContext = { host, folder, concealed: concealedOn(host, conceal) };
  const opened = new Map<string, Promise<SandboxFor>>();
  function open(kinds: SandboxKind[]): Promise<SandboxFor> {
    const sandbox = opened.get(String(kinds)) ?? firstThatWorks(kinds, context);
    opened.set(String(kinds), sandbox);
    return sandbox;
  }
  await open([kind]);

  const sandboxFor: SandboxFor = async (environment) => (await open(kindsFor(environment, kind)))(environment);
  const toolchains = new Toolchains(context, sandboxFor);
  return {
    async describe(environment) {
      checkMounts(environment, context.concealed);
      return toolchains.describe(await (await sandboxFor(environment)).describe(environment), environment);
    },
    run: async (command, signal) =>
      (await sandboxFor(command.environment)).run(await toolchains.addTo(command), signal),
    seed: async (environment, into) => (await sandboxFor(environment)).seed?.(environment, into),
  };
}

/** An image needs an engine, and an engine needs an image. */
function kindsFor({ image, dockerfile }: Environment, chosen: SandboxKind): SandboxKind[] {
  if (chosen === "none") return [chosen];
  if (!image && !dockerfile) return ["bubblewrap"];
  return chosen === "bubblewrap" ? ["podman", "docker"] : [chosen];
}

async function firstThatWorks(kinds: SandboxKind[], context: SandboxContext): Promise<SandboxFor> {
  const failures: { kind: SandboxKind; said: string }[] = [];
  for (const kind of kinds) {
    try {
      return await KINDS[kind].open(context);
    } catch (error) {
      failures.push({ kind, said: messageOf(error) });
    }
  }
  const problem = (said: string) =>
    /spawn \w+ ENOENT/.test(said) ? "is not installed." : `does not work here. ${said}`;
  throw new UserError({
    code: "no-sandbox",
    message: failures.map(({ kind, said }) => `${kind} ${problem(said)}`).join("\n"),
    hint: [...new Set(failures.map(({ kind, said }) => KINDS[kind].remedy(said)))].join("\n"),
  });
}

/** Service accounts have such folders for a home, and no sandbox runs without them. */
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?(\/(s?bin|lib\w*|share))?\/?$/;

function concealedOn(host: Host, conceal: string[]): string[] {
  // evolve's own package holds the example's hidden checks.
  const own = [host.cacheDir, host.scratchDir, packagedFile(".")];
  // Projects are kept in these, so they are covered even if the caller names none.
  const usual = [host.env.HOME ?? "/", "/usr/src", "/usr/local/src", "/usr/home"];
  const real = [...conceal, ...own, ...usual].filter(existsSync).map((path) => realpathSync(path));
  return [...new Set(real)].filter((path) => !SYSTEM_FOLDER.test(path));
}

const LAST_RESORT = "To run agents with no isolation at all, pass --unsafe-no-sandbox; the record will say so.";

/** How to get bubblewrap working, from what it said and from the kernel's settings. */
export function bubblewrapRemedy(said: string, setting = kernelSetting): string {
  return `${bubblewrapFix(said, setting)}\n${LAST_RESORT}`;
}

function engineRemedy(said: string): string {
  if (/ENOENT/.test(said)) return "Images need podman or Docker: `sudo apt-get install podman`.";
  if (/docker\.sock|docker daemon/i.test(said)) {
    return "Start Docker (`sudo systemctl start docker`) and join its group (`sudo usermod -aG docker $USER`), or use podman.";
  }
  return "Get the engine's `info` command working for this user. Rootless podman needs the uidmap package and a range in /etc/subuid.";
}

function bubblewrapFix(said: string, setting: (name: string) => string | undefined): string {
  if (/ENOENT/.test(said)) {
    return "Install bubblewrap: `sudo apt-get install bubblewrap`, or `sudo dnf install bubblewrap`.";
  }
  if (/Unknown option/.test(said)) return "This bubblewrap is too old. Install 0.6.1 or later.";
  if (setting("kernel/apparmor_restrict_unprivileged_userns") === "1") {
    return [
      "AppArmor keeps bubblewrap from making user namespaces, as it does on Ubuntu 24.04. Allow it:",
      "  echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap",
      "  sudo apparmor_parser -r /etc/apparmor.d/bwrap",
      "On a CI runner, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` is enough.",
    ].join("\n");
  }
  if (setting("kernel/unprivileged_userns_clone") === "0") {
    return "User namespaces are off. Turn them on: `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  }
  if (setting("user/max_user_namespaces") === "0") {
    return "User namespaces are off. Turn them on: `sudo sysctl user.max_user_namespaces=15000`.";
  }
  return "bubblewrap needs user namespaces, which a container usually forbids. Run evolve outside the container, use `evolve --container`, or start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";
}

function kernelSetting(name: string): string | undefined {
  const file = `/proc/sys/${name}`;
  return existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;
}
