import { relative } from "node:path";
import { git, launchGit } from "../../corpus/git.ts";
import type { Environment } from "../../domain/environment.ts";
import { UserError } from "../../domain/errors.ts";
import { isInside } from "../../domain/paths.ts";
import { some } from "../../domain/words.ts";
import type { Nightly } from "../nightly.ts";

/** The folder that a workflow checks out. */
export async function checkoutOf({ project, host }: Nightly): Promise<string> {
  const found = await git(host, project.home, ["rev-parse", "--show-toplevel"]).catch(() => undefined);
  const root = found?.toString().trimEnd() ?? project.home;
  if (isInside(root, project.config.repo)) return root;
  if (!found && isInside(project.config.repo, root)) return project.config.repo;
  throw new UserError({
    code: "repo-outside-checkout",
    message: `A workflow checks out ${root}, and \`repo\` is outside it.`,
    hint: "Keep evolve.yaml in the repository, or use `evolve schedule systemd`.",
  });
}

/** The paths that the project needs and a fresh checkout lacks. A step can provide them, unless they are in a home. */
export async function missingPaths({ project, host }: Nightly, root: string, environments: Environment[]) {
  const { configFile, config } = project;
  const ofTasks = environments.flatMap(({ mounts = [], dockerfile = [] }) =>
    mounts.map(({ from }) => from).concat(dockerfile),
  );
  const paths = [...new Set([configFile, config.corpus, ...config.modules, ...ofTasks])];
  const outside = paths.filter((path) => !isInside(root, path));
  const { HOME, PATH } = host.env;
  const personal = outside.filter((path) => HOME && HOME !== "/" && isInside(HOME, path));
  if (personal.length > 0) {
    throw new UserError({
      code: "path-outside-checkout",
      message: `The project uses ${some(personal)} in your home folder, which a GitHub runner does not have.`,
      hint: "Move it into the repository, or replace the mount with `toolchain` or `setup`. If mined tasks hold it, delete the corpus and mine it again.",
    });
  }
  const input = paths.flatMap((path) => (isInside(root, path) ? `./${relative(root, path)}\0` : [])).join("");
  // It fails when nothing is ignored.
  const ignored = await launchGit(["-C", root, "check-ignore", "-z", "--stdin"], { env: { HOME, PATH }, input }).then(
    (listed) => String(listed).split("\0").filter(Boolean),
    () => [],
  );
  return [...outside, ...ignored];
}
