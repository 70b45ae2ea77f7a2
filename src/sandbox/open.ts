import { existsSync, realpathSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../domain/environment.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { packagedFile } from "../store/layout.ts";
import { openBubblewrap } from "./bubblewrap.ts";
import { openContainers } from "./container.ts";
import { checkMounts } from "./mounts.ts";
import { openNone } from "./none.ts";
import { bubblewrapRemedy, engineRemedy } from "./remedies.ts";
import type { Sandbox, Site } from "./sandbox.ts";
import { withToolchains } from "./toolchain/provide.ts";

const KINDS = {
  bubblewrap: { open: openBubblewrap, remedy: bubblewrapRemedy },
  podman: { open: (site: Site) => openContainers("podman", site), remedy: engineRemedy },
  docker: { open: (site: Site) => openContainers("docker", site), remedy: engineRemedy },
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
  const folder = await mkdtemp(join(host.scratchDir, "sandbox-"));
  const site: Site = { host, folder, concealed: concealedOn(host, conceal) };
  const opened = new Map<string, Promise<Sandbox>>();
  function open(kinds: SandboxKind[]): Promise<Sandbox> {
    const sandbox = opened.get(String(kinds)) ?? firstThatWorks(kinds, site);
    opened.set(String(kinds), sandbox);
    return sandbox;
  }
  await open([kind]);

  const sandboxFor = (environment: Environment) => open(kindsFor(environment, kind));
  const sandbox: Required<Sandbox> = {
    async describe(environment) {
      checkMounts(environment, site.concealed);
      return (await sandboxFor(environment)).describe(environment);
    },
    run: async (command, signal) => (await sandboxFor(command.environment)).run(command, signal),
    seed: async (environment, into) => (await sandboxFor(environment)).seed?.(environment, into),
  };
  return withToolchains(sandbox, site);
}

/** An image needs an engine, and an engine needs an image. */
function kindsFor({ image, dockerfile }: Environment, chosen: SandboxKind): SandboxKind[] {
  if (chosen === "none") return [chosen];
  if (!image && !dockerfile) return ["bubblewrap"];
  return chosen === "bubblewrap" ? ["podman", "docker"] : [chosen];
}

async function firstThatWorks(kinds: SandboxKind[], site: Site): Promise<Sandbox> {
  const failures: { kind: SandboxKind; said: string }[] = [];
  for (const kind of kinds) {
    try {
      return await KINDS[kind].open(site);
    } catch (error) {
      failures.push({ kind, said: messageOf(error) });
    }
  }
  throw new UserError({
    code: "no-sandbox",
    message: failures
      .map(
        ({ kind, said }) =>
          `${kind} ${/spawn \w+ ENOENT/.test(said) ? "is not installed." : `does not work here. ${said}`}`,
      )
      .join("\n"),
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
