import { existsSync } from "node:fs";
import { cp, lstat, readdir, readFile, readlink, realpath } from "node:fs/promises";
import { basename, dirname, join, posix } from "node:path";
import { execa } from "execa";
import { z } from "zod";
import { type Digest, digestOf, digestOfJson } from "../domain/digest.ts";
import type { Environment } from "../domain/environment.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import { CONFIG_NAME, DATA_FOLDERS } from "../store/layout.ts";
import { withTemporaryFolder } from "../store/scratch.ts";
import type { Engine } from "./engine.ts";
import { AGENT_HOME, GUEST, type SandboxContext } from "./sandbox.ts";
import { digestOfTar } from "./tar.ts";
import { SYSTEM_PATH } from "./variables.ts";

const BUILT_TAG = "localhost/evolve:";
const CONTENT_TAG = "localhost/evolve-content:";

export interface Image {
  /** Containers start from this, so a tag that moves during a run changes nothing. */
  digest: string;
  /** For an image that Docker built: the digest of what it holds, which a rebuild does not change. */
  content?: string;
  path: string;
  /** Where programs start. */
  cwd: string;
  /** The folder that the workspace replaces. */
  workFolder?: string;
}

/** Finds, pulls or builds the environment's image. */
export async function obtainImage(
  engine: Engine,
  context: SandboxContext,
  { image, dockerfile }: Environment,
): Promise<Image> {
  try {
    return await (dockerfile ? build(engine, context, dockerfile) : pull(engine, context, String(image)));
  } catch (error) {
    throw new UserError({
      code: "image-unavailable",
      message: `${engine.name} could not ${dockerfile ? `build ${dockerfile}` : `get the image ${image}`}:\n${messageOf(error)}`,
      hint: dockerfile
        ? "Fix the Dockerfile. Its folder is the context, less hidden checks, solutions and .git."
        : `Check that \`${engine.name} pull ${image}\` works. podman needs the registry in the name, as in docker.io/library/node:22.`,
    });
  }
}

function pull(engine: Engine, context: SandboxContext, name: string): Promise<Image> {
  return inspect(engine, name).catch(async () => {
    context.host.log.info(`Pulling ${name}`);
    await engine.call("pull", "--quiet", "--", name);
    return inspect(engine, name);
  });
}

function build(engine: Engine, { host, folder, concealed }: SandboxContext, dockerfile: string): Promise<Image> {
  return withTemporaryFolder(folder, "context", async (context) => {
    const files = await copyContext(await realpath(dirname(dockerfile)), context, concealed);
    const tag = BUILT_TAG + digestOfJson({ files, dockerfile: basename(dockerfile) });
    return inspect(engine, tag).catch(async () => {
      host.log.info(`Building ${dockerfile}`);
      const file = join(context, basename(dockerfile));
      await engine.call("build", ...engine.buildArgs, "--network=host", "--tag", tag, "--file", file, context);
      if (engine.name === "docker") await tagContent(engine, tag);
      return inspect(engine, tag);
    });
  });
}

/** Docker writes the time of the build into an image's digest, so a rebuild would void what was measured in the image. */
async function tagContent(engine: Engine, tag: string): Promise<void> {
  const settings = await engine.call("image", "inspect", "--format={{json .Config.Env}} {{.Config.WorkingDir}}", tag);
  const id = await engine.call("create", "--network=none", "--entrypoint=/bin/sh", tag);
  try {
    const exported = execa(engine.name, ["export", id], { env: engine.env, extendEnv: false, buffer: false });
    const [files] = await Promise.all([digestOfTar(exported.stdout), exported]);
    await engine.call("tag", tag, CONTENT_TAG + digestOfJson({ settings, files }));
  } finally {
    await engine.call("rm", "--force", "--volumes", id);
  }
}

const inspectionSchema = z.tuple([
  z.object({
    Id: z.string(),
    RepoTags: z.array(z.string()).nullish(),
    Config: z.object({ Env: z.array(z.string()).nullish(), WorkingDir: z.string().nullish() }).nullish(),
  }),
]);

async function inspect(engine: Engine, name: string): Promise<Image> {
  const inspection = JSON.parse(await engine.call("image", "inspect", "--", name));
  const [{ Id, RepoTags, Config }] = inspectionSchema.parse(inspection);
  const contentTag = RepoTags?.find((tag) => tag.startsWith(CONTENT_TAG));
  return {
    digest: `sha256:${Id.replace("sha256:", "")}`,
    ...(name.startsWith(BUILT_TAG) && { content: contentTag?.replace(CONTENT_TAG, "content:") }),
    path: Config?.Env?.find((entry) => entry.startsWith("PATH="))?.slice("PATH=".length) ?? SYSTEM_PATH,
    ...placesOf(posix.resolve("/", Config?.WorkingDir ?? "")),
  };
}

/** The workspace cannot replace a folder that holds one of these. */
const NEEDED = [WORKSPACE, AGENT_HOME, GUEST, "/tmp", "/run", "/etc", "/usr/bin", "/bin"];

function placesOf(workdir: string): Pick<Image, "cwd" | "workFolder"> {
  if (isInside(WORKSPACE, workdir)) return { cwd: workdir, workFolder: WORKSPACE };
  return NEEDED.some((path) => isInside(workdir, path)) ? { cwd: WORKSPACE } : { cwd: workdir, workFolder: workdir };
}

/** Beside each of these files, the names that hold answers. */
const ANSWERS_BESIDE = { "task.yaml": ["hidden", "solution"], [CONFIG_NAME]: DATA_FOLDERS };

/**
 * Copies a Dockerfile's folder without hidden checks, solutions or history, which a `COPY . .` would otherwise
 * put before the agent. Gives the digest of the copy.
 */
export async function copyContext(from: string, to: string, concealed: string[]): Promise<Digest> {
  const isAnswer = (path: string) =>
    path === join(from, ".git") ||
    concealed.includes(path) ||
    Object.entries(ANSWERS_BESIDE).some(
      ([marker, names]) => [marker, ...names].includes(basename(path)) && existsSync(join(dirname(path), marker)),
    );
  await cp(from, to, { recursive: true, verbatimSymlinks: true, filter: (path) => path === from || !isAnswer(path) });
  return digestOfTree(to);
}

async function digestOfTree(path: string): Promise<Digest> {
  const stats = await lstat(path);
  if (stats.isSymbolicLink()) return digestOfJson({ link: await readlink(path) });
  if (stats.isFile()) return digestOfJson({ file: digestOf(await readFile(path)), runs: (stats.mode & 0o100) > 0 });
  const entries: [string, Digest][] = [];
  for (const name of (await readdir(path)).sort()) entries.push([name, await digestOfTree(join(path, name))]);
  return digestOfJson({ entries });
}
