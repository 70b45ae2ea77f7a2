// What a runner must install to match this machine. A record applies only under the versions that it measured.
import { adapterOf } from "../../agents/adapters.ts";
import { programsOf } from "../../domain/agent.ts";
import { type Environment, parseTool } from "../../domain/environment.ts";
import type { Host } from "../../domain/project.ts";
import { compareVersions, minorOf, type Runtime, runtimeVersion } from "../../sandbox/runtimes.ts";
import { needsPython } from "../../sandbox/toolchains.ts";
import { openSandboxed } from "../../trial/sandboxed.ts";
import type { Nightly } from "../nightly.ts";

/** The step that installs a runtime. It is given the versions needed, the newest first, and there may be none. */
const SETUPS: Record<Runtime, (versions: string[]) => object> = {
  // setup-node would otherwise cache for the package manager of the repository.
  node: ([version]) => ({
    uses: "actions/setup-node@v6",
    with: { "node-version": version, "package-manager-cache": false },
  }),
  // GitHub does not build every patch release of Python.
  python: (versions) => ({
    uses: "actions/setup-python@v6",
    with: { "python-version": [...new Set(versions.map(minorOf))].join("\n") || "3.x" },
  }),
  go: ([version = "stable"]) => ({ uses: "actions/setup-go@v6", with: { "go-version": version, cache: false } }),
  rust: ([version = "stable"]) => ({ name: "Install Rust", run: `rustup default ${version}` }),
  bun: ([version = "latest"]) => ({ uses: "oven-sh/setup-bun@v2", with: { "bun-version": version } }),
  deno: ([version = "latest"]) => ({ uses: "denoland/setup-deno@v2", with: { "deno-version": version } }),
  just: ([version]) => ({
    name: "Install just",
    run: `cargo install --locked just${version ? ` --version '~${version}'` : ""}`,
  }),
};

/** Steps for Node and each runtime that an environment names. evolve installs the package managers itself. */
export async function toolchainSteps(environments: Environment[], host: Host): Promise<object[]> {
  const named = new Set(["node", ...environments.flatMap(({ toolchain = [] }) => toolchain)]);
  const tools = [...named].map(parseTool).map((tool) => (needsPython(tool.name) ? parseTool("python") : tool));
  const steps = [];
  for (const runtime of Object.keys(SETUPS) as Runtime[]) {
    const needed = tools.filter(({ name }) => name === runtime);
    if (needed.length === 0) continue;
    const found = needed.map(async ({ version }) => (await runtimeVersion(runtime, version, host)) ?? version ?? []);
    steps.push(SETUPS[runtime]((await Promise.all(found)).flat().sort(compareVersions).reverse()));
  }
  return steps;
}

/** The npm packages of the project's agent CLIs, at the versions installed here. */
export async function agentPackages({ project, host }: Nightly): Promise<string[]> {
  const { agent, proposer = agent } = project.config;
  const packages = new Set<string>();
  for (const { kind, model } of [agent, proposer].flatMap(programsOf)) {
    const { program } = adapterOf(kind);
    if (typeof program === "string") continue;
    const installed = await openSandboxed(project, host)
      .then((sandboxed) => sandboxed.armOf("", {}, { kind, model }))
      .catch(() => undefined);
    const version = installed?.agentVersion.split(" ").at(-1);
    packages.add(version ? `${program.npmPackage}@${version}` : program.npmPackage);
  }
  return [...packages];
}
