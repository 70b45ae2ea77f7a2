import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type Environment, parseTool } from "../../domain/environment.ts";
import { AGENT_HOME, type Sandbox, type Site } from "../sandbox.ts";
import { installManager, isManager, needsPython } from "./managers.ts";
import { findRuntime } from "./runtimes.ts";
import type { Tool } from "./tool.ts";

/** Gives each command the tools that its environment names. They are looked up here, so a task holds no path. */
export function withToolchains(sandbox: Required<Sandbox>, site: Site): Required<Sandbox> {
  const provided = new Map<string, Promise<Tool>>();

  function provide(tool: string, python: string): Promise<Tool> {
    const { name, version } = parseTool(tool);
    const open = async (): Promise<Tool> => {
      if (!isManager(name)) return findRuntime(name, version, site);
      const runtime = needsPython(name) ? await provide(python, python) : undefined;
      return installManager({ name, version, runtime }, site, sandbox);
    };
    const key = needsPython(name) ? `${tool} ${python}` : tool;
    const opened = provided.get(key) ?? open();
    provided.set(key, opened);
    return opened;
  }

  function toolsOf({ toolchain = [] }: Environment): Promise<Tool[]> {
    const python = toolchain.find((tool) => parseTool(tool).name === "python") ?? "python";
    const implied = toolchain.some((tool) => needsPython(parseTool(tool).name)) ? [python] : [];
    return Promise.all([...new Set([...implied, ...toolchain])].map((tool) => provide(tool, python)));
  }

  /** The setups of one process download each package once. No agent or check sees the folder. */
  async function downloads() {
    const from = join(site.folder, "downloads");
    await mkdir(from, { recursive: true });
    return { from, to: `${AGENT_HOME}/.cache`, writable: true };
  }

  return {
    ...sandbox,
    async describe(environment) {
      const [described, tools] = [await sandbox.describe(environment), await toolsOf(environment)];
      // Records know a run without a sandbox by this one word.
      if (tools.length === 0 || described === "none") return described;
      return `${described} with ${tools.map(({ label }) => label).join(", ")}`;
    },
    async run(command, signal) {
      const { environment, mounts = [], network } = command;
      if (!environment.toolchain?.length) return sandbox.run(command, signal);
      const tools = await toolsOf(environment);
      const path = [...(environment.path ?? []), ...tools.flatMap((tool) => tool.path)];
      const own = [...tools.flatMap((tool) => tool.mounts), ...(network ? [await downloads()] : [])];
      return sandbox.run({ ...command, environment: { ...environment, path }, mounts: [...own, ...mounts] }, signal);
    },
  };
}
