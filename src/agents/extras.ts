import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { SingleAgent } from "../domain/agent.ts";
import type { Mount } from "../domain/environment.ts";
import type { Host } from "../domain/project.ts";
import { shellWord } from "../domain/words.ts";
import type { Condition } from "./adapter.ts";

/** Comes first on PATH, and holds a stand-in for each program that is blocked. */
export const BLOCKED = "/opt/blocked";

export const pluginMounts = ({ plugins = [] }: SingleAgent): Mount[] =>
  plugins.map((from, index) => ({ from, to: `/opt/plugins/${index}/${basename(from)}` }));

export const serverMounts = ({ mcp = {} }: SingleAgent): Mount[] =>
  Object.entries(mcp).flatMap(([name, { from }]) => (from === undefined ? [] : [{ from, to: `/opt/mcp/${name}` }]));

/** The arm's MCP servers, in the shape that Claude Code, Codex and Gemini CLI share. */
export function mcpServers({ mcp = {} }: SingleAgent, more: object = {}): Record<string, object> {
  return Object.fromEntries(
    Object.entries(mcp).map(([name, { command, env = {} }]) => [
      name,
      { command: command[0], args: command.slice(1), env, ...more },
    ]),
  );
}

/** For a CLI that goes on without a server, but whose `mcp list` says of each whether it is connected. */
export const serversConnect = ({ mcp = {} }: SingleAgent): Condition[] =>
  Object.keys(mcp).map((name) => ({
    holds: `printf %s "\${servers=$(NO_COLOR=1 cli mcp list)}" | grep -Eq '✓ +${name}[: ]'`,
    otherwise: `The MCP server ${name} does not start.`,
  }));

/** Writes the stand-ins for `block`. They steer an agent; containing it is the sandbox's job. */
export async function writeBlockers(block: string[], host: Host): Promise<Mount> {
  const from = join(await mkdtemp(join(host.scratchDir, "blocked-")), "bin");
  await mkdir(from, { mode: 0o755 });
  const commands = block.map((command) => command.split(" "));
  for (const program of new Set(commands.map(([name = ""]) => name))) {
    const rules = commands.filter(([name]) => name === program).map(refusal);
    const real = `$(PATH=\${PATH#*"\${0%/*}:"}; command -v ${program})`;
    const script = ["#!/bin/sh", ...rules, `exec "${real}" "$@"`, ""].join("\n");
    await writeFile(join(from, program), script, { mode: 0o755 });
  }
  return { from, to: BLOCKED };
}

function refusal(words: string[]): string {
  const tests = words.slice(1).map((word, at) => `[ "\${${at + 1}-}" = ${shellWord(word)} ] && `);
  return `${tests.join("")}{ echo ${shellWord(`${words.join(" ")}: this command is blocked here`)} >&2; exit 126; }`;
}
