import { readFile } from "node:fs/promises";
import { execa } from "execa";
import { glob } from "tinyglobby";
import { adapterOf } from "../agents/adapters.ts";
import { installedAgents } from "../agents/version.ts";
import { programsOf } from "../domain/agent.ts";
import { digestOf, digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Engine } from "../sandbox/engine.ts";
import { packagedFile } from "../store/layout.ts";

/** The tag of an image that holds this evolve. It is built once, so the agent's version stays the same between runs. */
export async function obtainOwnImage(
  engine: Engine,
  project: Project | undefined,
  { env, say, signal }: { env: Host["env"]; say(line: string): void; signal: AbortSignal },
): Promise<string> {
  const [context, settings] = [packagedFile("."), await buildArguments(project, env)];
  const files = (await glob(["Dockerfile", "dist/**/*.{js,mjs}"], { cwd: context })).sort();
  const code = await Promise.all(files.map(async (file) => digestOf(await readFile(packagedFile(file)))));
  const tag = `localhost/evolve-cli:${digestOfJson({ settings, code }).slice(0, 16)}`;
  if (await engine.call("image", "inspect", tag).catch(() => false)) return tag;

  say(`Building the image ${tag} from ${settings.BASE}. This happens once.`);
  const given = Object.entries(settings).map(([name, value]) => `--build-arg=${name}=${value}`);
  const args = ["build", "--network=host", ...engine.processLimits, ...given, `--tag=${tag}`, context];
  const options = { env: engine.env, extendEnv: false, reject: false, cancelSignal: signal };
  if (!(await execa(engine.name, args, { ...options, stdio: ["ignore", 2, 2] })).failed) return tag;
  throw new UserError({
    code: "image-unavailable",
    message: `${engine.name} could not build evolve's image. Its output is above.`,
    hint: "Check the network, EVOLVE_AGENT_PACKAGES and EVOLVE_BASE_IMAGE. The base must be Debian or Ubuntu with Node 20.19 or later.",
  });
}

/** By default the image has this machine's major version of Node, its agent CLIs, and those that the project names. */
export async function buildArguments(project: Project | undefined, env: Host["env"]) {
  const { agent, proposer } = project?.config ?? {};
  const named = [agent, proposer].flatMap((spec) => (spec ? programsOf(spec) : [])).map(({ kind }) => kind);
  const programs = [...(await installedAgents({ env })), ...named].map((kind) => adapterOf(kind).program);
  const packages = programs.flatMap((program) => (typeof program === "string" ? [] : program.npmPackage));
  return {
    BASE: env.EVOLVE_BASE_IMAGE || `docker.io/library/node:${Number.parseInt(process.versions.node, 10)}`,
    AGENTS: env.EVOLVE_AGENT_PACKAGES?.trim() ?? [...new Set(packages)].sort().join(" "),
  };
}
