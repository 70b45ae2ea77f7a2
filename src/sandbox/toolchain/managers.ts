import { existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { withDir } from "tmp-promise";
import { digestOfJson } from "../../domain/digest.ts";
import { UserError } from "../../domain/errors.ts";
import { Excerpt } from "../../domain/excerpt.ts";
import type { Sandbox, Site } from "../sandbox.ts";
import { TOOLCHAIN, type Tool } from "./tool.ts";

const MOST_MINUTES = 10;
const MOST_OUTPUT_BYTES = 2000;

const fromNpm = (name: string, version = "latest"): string =>
  `npm install --prefix . --ignore-scripts --no-audit --no-fund ${name}@${version} && ln -s node_modules/.bin bin`;

/** Only the named programs reach PATH, since the virtualenv's Python must not stand in for the project's. */
const fromPyPI = (name: string, version: string | undefined, programs: string[]): string =>
  [
    "python3 -m venv venv",
    `venv/bin/pip install --quiet --disable-pip-version-check '${name}${version ? `==${version}.*` : ""}'`,
    "mkdir bin",
    ...programs.map((program) => `ln -s ../venv/bin/${program} bin/`),
  ].join(" && ");

const INSTALLS = {
  pnpm: (version) => fromNpm("pnpm", version),
  // Yarn 2 and later are published under another name.
  yarn: (version = "1") => fromNpm(/^1\b/.test(version) ? "yarn" : "@yarnpkg/cli-dist", version),
  uv: (version) => fromPyPI("uv", version, ["uv", "uvx"]),
  poetry: (version) => fromPyPI("poetry", version, ["poetry"]),
} satisfies Record<string, (version?: string) => string>;
export type Manager = keyof typeof INSTALLS;

export const isManager = (name: string): name is Manager => name in INSTALLS;
export const needsPython = (name: string): boolean => name === "uv" || name === "poetry";

interface Request {
  name: Manager;
  version?: string;
  /** The runtime that installs and runs it, unless that is Node. */
  runtime?: Tool;
}

/** A package manager from its registry. It is installed once, in a sandbox, and kept in the cache. */
export async function installManager({ name, version, runtime }: Request, site: Site, sandbox: Sandbox): Promise<Tool> {
  const label = [name, version].filter(Boolean).join(" ");
  const [script, to] = [INSTALLS[name](version), `${TOOLCHAIN}/${name}`];
  const key = digestOfJson([script, runtime?.label, await sandbox.describe({})]).slice(0, 16);
  const from = join(site.host.cacheDir, "toolchains", `${name}-${key}`);

  async function install(draft: string): Promise<void> {
    const [workspace, made] = [join(draft, "workspace"), join(draft, "made")];
    await Promise.all([mkdir(workspace), mkdir(made), mkdir(dirname(from), { recursive: true })]);
    const output = new Excerpt(MOST_OUTPUT_BYTES);
    const { exitCode } = await sandbox.run(
      {
        argv: ["sh", "-c", `cd ${to} && ${script}`],
        workspace,
        environment: { path: runtime?.path },
        mounts: [...(runtime?.mounts ?? []), { from: made, to, writable: true }],
        network: true,
        onStdout: output.add,
        onStderr: output.add,
      },
      AbortSignal.timeout(MOST_MINUTES * 60_000),
    );
    if (exitCode !== 0) {
      throw new UserError({
        code: "no-toolchain",
        message: `${label} could not be installed:\n${site.host.redact(output.text().trim())}`,
        hint: "Check that this machine reaches its registry, and the version in `environment.toolchain`.",
      });
    }
    // Another process may have been quicker.
    await rename(made, from).catch((error) => existsSync(from) || Promise.reject(error));
  }

  if (!existsSync(from)) await withDir(({ path }) => install(path), { tmpdir: site.folder, unsafeCleanup: true });
  return { label, mounts: [{ from, to }], path: [`${to}/bin`] };
}
