import { existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { digestOfJson } from "../domain/digest.ts";
import { type Environment, parseTool } from "../domain/environment.ts";
import { UserError } from "../domain/errors.ts";
import { withTemporaryFolder } from "../store/scratch.ts";
import { findRuntime, type ProvidedTool, TOOLCHAIN } from "./runtimes.ts";
import { AGENT_HOME, failureOf, type SandboxCommand, type SandboxContext, type SandboxFor } from "./sandbox.ts";

const MOST_MINUTES = 10;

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
type Manager = keyof typeof INSTALLS;

const isManager = (name: string): name is Manager => name in INSTALLS;
export const needsPython = (name: string): boolean => name === "uv" || name === "poetry";

/** Gives each command the tools that its environment names. They are looked up here, so a task holds no path. */
export class Toolchains {
  readonly #provided = new Map<string, Promise<ProvidedTool>>();

  constructor(
    private readonly context: SandboxContext,
    private readonly sandboxFor: SandboxFor,
  ) {}

  /** A sandbox's name for the record, with the environment's tools. */
  async describe(sandbox: string, environment: Environment): Promise<string> {
    const labels = (await this.#toolsOf(environment)).map(({ label }) => label);
    // Records know a run without a sandbox by this one word.
    return labels.length === 0 || sandbox === "none" ? sandbox : `${sandbox} with ${labels.join(", ")}`;
  }

  async addTo(command: SandboxCommand): Promise<SandboxCommand> {
    const { environment, mounts = [], network } = command;
    const tools = await this.#toolsOf(environment);
    if (tools.length === 0) return command;
    const path = [...(environment.path ?? []), ...tools.flatMap((tool) => tool.path)];
    // The setups of one process download each package once. No agent or check sees the folder.
    const downloads = { from: join(this.context.folder, "downloads"), to: `${AGENT_HOME}/.cache`, writable: true };
    if (network) await mkdir(downloads.from, { recursive: true });
    const own = [...tools.flatMap((tool) => tool.mounts), ...(network ? [downloads] : [])];
    return { ...command, environment: { ...environment, path }, mounts: [...own, ...mounts] };
  }

  #toolsOf({ toolchain = [] }: Environment): Promise<ProvidedTool[]> {
    const python = toolchain.find((tool) => parseTool(tool).name === "python") ?? "python";
    const implied = toolchain.some((tool) => needsPython(parseTool(tool).name)) ? [python] : [];
    return Promise.all([...new Set([...implied, ...toolchain])].map((tool) => this.#provide(tool, python)));
  }

  #provide(tool: string, python: string): Promise<ProvidedTool> {
    const { name, version } = parseTool(tool);
    const key = needsPython(name) ? `${tool} ${python}` : tool;
    const provided =
      this.#provided.get(key) ??
      (isManager(name) ? this.#install(name, version, python) : findRuntime(name, version, this.context));
    this.#provided.set(key, provided);
    return provided;
  }

  /** A package manager from its registry. It is installed once, in a sandbox, and kept in the cache. */
  async #install(name: Manager, version: string | undefined, python: string): Promise<ProvidedTool> {
    const { host, folder } = this.context;
    const runtime = needsPython(name) ? await this.#provide(python, python) : undefined;
    const sandbox = await this.sandboxFor({});
    const label = [name, version].filter(Boolean).join(" ");
    const [script, to] = [INSTALLS[name](version), `${TOOLCHAIN}/${name}`];
    const key = digestOfJson([script, runtime?.label, await sandbox.describe({})]).slice(0, 16);
    const from = join(host.cacheDir, "toolchains", `${name}-${key}`);

    async function install(draft: string): Promise<void> {
      const [workspace, made] = [join(draft, "workspace"), join(draft, "made")];
      await Promise.all([mkdir(workspace), mkdir(made), mkdir(dirname(from), { recursive: true })]);
      const argv = ["sh", "-c", `cd ${to} && ${script}`];
      const mounts = [...(runtime?.mounts ?? []), { from: made, to, writable: true }];
      const command = { argv, workspace, environment: { path: runtime?.path }, mounts, network: true };
      const failure = await failureOf((output, stop) => sandbox.run({ ...command, ...output }, stop), MOST_MINUTES);
      if (failure) {
        throw new UserError({
          code: "no-toolchain",
          message: `${label} could not be installed. Its installer ${host.redact(failure)}`,
          hint: "Check that this machine reaches its registry, and the version in `environment.toolchain`.",
        });
      }
      // Another process may have been quicker.
      await rename(made, from).catch((error) => existsSync(from) || Promise.reject(error));
    }

    if (!existsSync(from)) await withTemporaryFolder(folder, "install", install);
    return { label, mounts: [{ from, to }], path: [`${to}/bin`] };
  }
}
