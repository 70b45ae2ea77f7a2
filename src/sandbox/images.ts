import { mkdtemp, realpath } from "node:fs/promises";
import { basename, dirname, join, posix } from "node:path";
import { z } from "zod";
import { digestOfJson } from "../domain/digest.ts";
import type { Environment } from "../domain/environment.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import { removeTree } from "../store/scratch.ts";
import { copyContext } from "./build-context.ts";
import type { Engine } from "./engine.ts";
import { AGENT_HOME, GUEST, type Site } from "./sandbox.ts";
import { SYSTEM_PATH } from "./variables.ts";

export interface Image {
  /** Containers start from this, so a tag that moves during a run changes nothing. */
  digest: string;
  path: string;
  /** Where programs start. */
  cwd: string;
  /** The folder that the workspace stands in for. */
  workFolder?: string;
}

/** Finds, pulls or builds the environment's image. */
export async function obtainImage(engine: Engine, site: Site, { image, dockerfile }: Environment): Promise<Image> {
  try {
    return await (dockerfile ? build(engine, site, dockerfile) : pull(engine, site, String(image)));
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

function pull(engine: Engine, site: Site, name: string): Promise<Image> {
  return inspect(engine, name).catch(async () => {
    site.host.log.info(`Pulling ${name}`);
    await engine.call("pull", "--quiet", "--", name);
    return inspect(engine, name);
  });
}

async function build(engine: Engine, site: Site, dockerfile: string): Promise<Image> {
  const context = await mkdtemp(join(site.folder, "context-"));
  try {
    const files = await copyContext(await realpath(dirname(dockerfile)), context, site.concealed);
    const tag = `localhost/evolve:${digestOfJson({ files, dockerfile: basename(dockerfile) })}`;
    return await inspect(engine, tag).catch(async () => {
      site.host.log.info(`Building ${dockerfile}`);
      const file = join(context, basename(dockerfile));
      await engine.call("build", ...engine.buildArgs, "--network=host", "--tag", tag, "--file", file, context);
      return inspect(engine, tag);
    });
  } finally {
    await removeTree(context);
  }
}

const inspectionSchema = z.tuple([
  z.object({
    Id: z.string(),
    Config: z.object({ Env: z.array(z.string()).nullish(), WorkingDir: z.string().nullish() }).nullish(),
  }),
]);

async function inspect(engine: Engine, name: string): Promise<Image> {
  const [{ Id, Config }] = inspectionSchema.parse(JSON.parse(await engine.call("image", "inspect", "--", name)));
  return {
    digest: `sha256:${Id.replace("sha256:", "")}`,
    path: Config?.Env?.find((entry) => entry.startsWith("PATH="))?.slice("PATH=".length) ?? SYSTEM_PATH,
    ...placesOf(posix.resolve("/", Config?.WorkingDir ?? "")),
  };
}

/** The workspace cannot stand in for a folder that holds one of these. */
const NEEDED = [WORKSPACE, AGENT_HOME, GUEST, "/tmp", "/run", "/etc", "/usr/bin", "/bin"];

function placesOf(workdir: string): Pick<Image, "cwd" | "workFolder"> {
  if (isInside(WORKSPACE, workdir)) return { cwd: workdir, workFolder: WORKSPACE };
  return NEEDED.some((path) => isInside(workdir, path)) ? { cwd: WORKSPACE } : { cwd: workdir, workFolder: workdir };
}
