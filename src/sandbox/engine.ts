import { existsSync, readFileSync } from "node:fs";
import { execa } from "execa";
import type { Host } from "../domain/project.ts";
import type { Bind } from "./mounts.ts";

/** A container engine that has been seen to answer. */
export type Engine = Awaited<ReturnType<typeof openEngine>>;

const PROXIES = ["http", "https", "ftp", "all", "no"].flatMap((name) => [
  `${name}_proxy`,
  `${name.toUpperCase()}_PROXY`,
]);

/** Left alone, both engines hand the user's proxy settings, with any password, to each container. */
const ENGINES = {
  podman: {
    info: "rootless={{.Host.Security.Rootless}} cgroups={{.Host.CgroupsVersion}}",
    runArgs: ["--http-proxy=false", "--no-hosts"],
    processLimits: podmanLimits,
    // Without the time of the build in it, an image has one digest on every machine.
    buildArgs: ["--timestamp=0"],
  },
  docker: {
    info: "{{.SecurityOptions}} cgroups=v{{.CgroupVersion}}",
    runArgs: PROXIES.map((name) => `--env=${name}=`),
    processLimits: () => [],
    buildArgs: [],
  },
};
export type EngineName = keyof typeof ENGINES;

/** What the engine's own client needs to find its settings, its daemon and its registries. No container sees these. */
const CLIENT_VARIABLES =
  /^(PATH|HOME|USER|TMPDIR|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|DOCKER_\w+|CONTAINERS?_\w+|REGISTRY_AUTH_FILE|SSL_CERT_\w+|\w+_proxy)$/i;
const COMPLAINT_LINES = 20;

export async function openEngine(name: EngineName, host: Pick<Host, "env" | "redact">) {
  const env = Object.fromEntries(
    Object.entries(host.env).flatMap(([key, value]) => (value && CLIENT_VARIABLES.test(key) ? [[key, value]] : [])),
  );
  /** Gives what the command printed, or throws with the end of its complaint. */
  async function call(...args: string[]): Promise<string> {
    const result = await execa(name, args, { env, extendEnv: false, stdin: "ignore", all: true, reject: false });
    if (!result.failed) return result.stdout;
    const complaint = result.all?.split("\n").slice(-COMPLAINT_LINES).join("\n");
    throw new Error(host.redact(complaint || `${result.shortMessage}`));
  }
  const { info, buildArgs } = ENGINES[name];
  const facts = await call("info", "--format", info);
  // A rootless engine's root is the user who runs evolve. On version 1 cgroups it takes limits, and ignores them.
  const rootless = /rootless(?!=false)/.test(facts);
  const ignoresLimits = rootless && facts.includes("cgroups=v1");
  // Files that this user makes in a container belong to the user who runs evolve.
  const user = rootless ? "0:0" : `${process.getuid?.()}:${process.getgid?.()}`;
  const processLimits = ENGINES[name].processLimits();
  const runArgs = [...ENGINES[name].runArgs, ...processLimits];
  return { name, env, user, ignoresLimits, processLimits, runArgs, buildArgs, call };
}

/** The value is a line of CSV, so a comma or a quote in a path stays in it. */
export function mountArg({ from, to, writable }: Bind): string {
  const paths = [`source=${from}`, `target=${to}`].map((field) => `"${field.replaceAll('"', '""')}"`);
  return `--mount=${["type=bind", ...paths, ...(writable ? [] : ["readonly"])].join(",")}`;
}

/** podman's defaults, which can exceed what this process may grant, cut down to that. Else no container starts. */
function podmanLimits(): string[] {
  // Off Linux, containers run in a virtual machine with limits of its own.
  if (!existsSync("/proc/self/limits")) return [];
  const own = readFileSync("/proc/self/limits", "utf8");
  const within = (title: string, wanted: number) =>
    Math.min(wanted, Number(new RegExp(`^Max ${title} +\\S+ +(\\d+)`, "m").exec(own)?.[1] ?? wanted));
  const files = within("open files", 2 ** 20);
  const processes = within("processes", Number(readFileSync("/proc/sys/kernel/pid_max", "utf8")));
  return [`--ulimit=nofile=${files}:${files}`, `--ulimit=nproc=${processes}:${processes}`];
}
