import { randomInt } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ordinaryUser } from "../support/ordinary-user.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

export const sh = (script, more = {}) => ({ argv: ["sh", "-c", script], ...more });
export const node = (script, more = {}) => ({ argv: ["node", "-e", script], ...more });

/** A user with a workspace, who runs commands in one kind of sandbox. */
export function openRig({ kind, who, environment = {} }) {
  const user = ordinaryUser(who);
  const folder = (name, files = {}) => {
    const path = join(user.home, name);
    mkdirSync(path, { recursive: true });
    writeFiles(path, files);
    user.own(path);
    return path;
  };
  const workspace = folder("work space, é");

  function start(commands, { env = {}, conceal = [] } = {}) {
    const runs = commands.map((run) => ({ workspace, ...run, environment: { ...environment, ...run.environment } }));
    const input = JSON.stringify({ kind, conceal, folder: user.home, runs });
    return user.script(join(import.meta.dirname, "driver.ts"), [], { input, env });
  }

  async function run(commands, options = {}) {
    const { stdout, stderr } = await start(commands, options);
    expect(stderr).toBe("");
    return JSON.parse(stdout);
  }

  /** A stand-in for the gateway, which answers each request with its body, after its path. */
  async function gateway() {
    const socket = join(folder("gateway"), "socket");
    await serve(socket);
    chmodSync(socket, 0o600);
    user.own(socket);
    return socket;
  }

  return { user, workspace, folder, start, run, gateway };
}

export async function serve(...address) {
  const server = createServer((request, response) => {
    response.write(request.url);
    request.pipe(response);
  });
  await once(server.listen(...address), "listening");
  onTestFinished(() => void server.close());
  return server;
}

/** A `sleep` whose length no other process shares, and a count of those that are running. */
export function sleeper() {
  const seconds = `300.${randomInt(1e9)}`;
  const isOne = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8") === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  return { command: `sleep ${seconds}`, count: () => readdirSync("/proc").filter(isOne).length };
}

export const PATIENTLY = { timeout: 30_000, interval: 50 };

/** Runs one command in a sandbox of this process. */
export async function runIn(sandbox, command) {
  const output = { stdout: "", stderr: "" };
  const keep = (stream) => (chunk) => {
    output[stream] += chunk;
  };
  const whole = {
    workspace: scratch(),
    environment: {},
    onStdout: keep("stdout"),
    onStderr: keep("stderr"),
    ...command,
  };
  return { ...(await sandbox.run(whole, new AbortController().signal)), ...output };
}
