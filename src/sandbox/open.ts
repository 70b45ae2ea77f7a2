import { existsSync, realpathSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/host.ts";
import { packagedFile } from "../store/layout.ts";
import { openBubblewrap } from "./bubblewrap.ts";
import { checkMounts } from "./mounts.ts";
import { bubblewrapRemedy } from "./remedies.ts";
import type { Sandbox, Site } from "./sandbox.ts";

export type SandboxKind = "bubblewrap" | "podman" | "docker" | "none";

export interface SandboxOptions {
  kind: SandboxKind;
  /** The repository, the project's home and the corpus: kept out of sight even under /usr or inside a mount. */
  conceal?: string[];
}

/** A sandbox that has been seen to work. Its files lie in the host's scratch folder, so there is nothing to close. */
export async function openSandbox(host: Host, { kind, conceal = [] }: SandboxOptions): Promise<Sandbox> {
  const folder = await mkdtemp(join(host.scratchDir, "sandbox-"));
  const site: Site = { host, folder, concealed: concealedOn(host, conceal) };
  const sandbox = await openBubblewrap(site).catch((error) => {
    const said = messageOf(error);
    throw new UserError({
      code: "no-sandbox",
      message: `${kind} does not work here. ${said}`,
      hint: bubblewrapRemedy(said),
    });
  });
  return {
    ...sandbox,
    async describe(environment) {
      checkMounts(environment, site.concealed);
      return sandbox.describe(environment);
    },
  };
}

/** Service accounts have such folders for a home, and no sandbox runs without them. */
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?(\/(s?bin|lib\w*|share))?\/?$/;

function concealedOn(host: Host, conceal: string[]): string[] {
  // evolve's own package holds the example's hidden checks.
  const paths = [...conceal, host.env.HOME ?? "/", host.cacheDir, host.scratchDir, packagedFile(".")];
  const real = paths.filter(existsSync).map((path) => realpathSync(path));
  return [...new Set(real)].filter((path) => !SYSTEM_FOLDER.test(path));
}
