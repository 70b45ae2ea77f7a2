import { posix } from "node:path";
import { parse as parseToml } from "smol-toml";
import { glob } from "tinyglobby";
import { z } from "zod";
import type { Environment } from "../../../domain/environment.ts";
import { isInside, WORKSPACE } from "../../../domain/paths.ts";
import { pathMatcher } from "../../../domain/targets.ts";
import { shellWord } from "../../../domain/words.ts";
import { makeIgnored, type Site, toolchainAt } from "./toolchain.ts";

const list = z
  .array(z.unknown())
  .catch([])
  .transform((items) => items.filter((item) => typeof item === "string"));
const groups = z.record(z.string(), list).catch({});
const poetryNames = z
  .record(z.string(), z.unknown())
  .catch({})
  .transform((table) => Object.keys(table).filter((name) => name !== "python"));
const poetrySchema = z.object({
  name: z.string().catch(""),
  dependencies: poetryNames,
  group: z
    .record(
      z.string(),
      z.object({ dependencies: poetryNames }).transform((group) => group.dependencies),
    )
    .catch({}),
});
const pyprojectSchema = z.object({
  project: z
    .object({ name: z.string().catch(""), dependencies: list, "optional-dependencies": groups })
    .prefault({} as never),
  "dependency-groups": groups,
  tool: z.object({ poetry: poetrySchema.prefault({} as never) }).prefault({} as never),
});

const isRequirements = pathMatcher(["{*requirements*,requirements/*}.txt", "test{,s}/requirements*.txt"]);
/** Large, and no test imports them. */
const TOOLS =
  /^(sphinx|furo|mkdocs|ruff|black|isort|flake8|pylint|mypy|pyright|pre.commit|tox|nox|build|twine|hatch)\b/i;
const PIP = ".venv/bin/pip --quiet --disable-pip-version-check";
const WHERE = "import sys, sysconfig; print(sys.base_prefix); print(sysconfig.get_path('purelib'))";

/** What the commit declares, shared by commits that agree; failing that, the package itself; failing that, this machine's packages. */
export async function pythonEnvironments(site: Site): Promise<Environment[]> {
  const { folder, ask } = site;
  const { name, packages, files, allFiles } = await declared(site);
  const env = {
    PYTHONPATH: ["src", "."].map((path) => posix.join(WORKSPACE, folder, path)).join(":"),
    PYTHONDONTWRITEBYTECODE: "1",
  };
  const [prefix = "", library = ""] = (await ask("python3", "-I", "-c", WHERE)).split("\n");
  // A release of the package among this machine's own may hold the answers.
  const release = `${name.replace(/[-.]/g, "_")}-*.dist-info`;
  const holdsItself =
    library &&
    name &&
    (await glob(release, { cwd: library, onlyDirectories: true, caseSensitiveMatch: false })).length > 0;
  const own = holdsItself ? {} : toolchainAt(prefix);
  // The system's Python needs no mount, so its tasks also run on another machine.
  const toolchain = (await ask("/usr/bin/python3", "-I", "-c", "import ensurepip; print(1)")) ? {} : own;

  const wanted = [...packages.map(shellWord), ...files.map((file) => `-r ${shellWord(file)}`)].join(" ");
  const inVenv = (base: typeof own, install: string): Environment => ({
    ...base,
    env,
    path: [".venv/bin", ...(base.path ?? [])],
    setup: `python3 -m venv .venv && ${makeIgnored(".venv")} && ${install}`,
  });
  const withoutItself = name ? ` && ${PIP} uninstall --yes ${shellWord(name)}` : "";
  const itself = `SETUPTOOLS_SCM_PRETEND_VERSION=999 ${PIP} install ${wanted} -e ${shellWord(`./${folder}[test,tests,testing]`)}`;
  const environments = [
    { ...inVenv(toolchain, `${PIP} install ${wanted}${withoutItself}`), setupInputs: allFiles },
    inVenv(toolchain, itself),
  ];
  if (toolchain !== own && own.path) environments.push(inVenv(own, itself));
  if (!library || holdsItself) return environments;
  if (isInside(prefix, library)) return [...environments, { ...own, env }];
  const mounts = [...(own.mounts ?? []), { from: library, to: "/opt/site-packages" }];
  return [...environments, { ...own, mounts, env: { ...env, PYTHONPATH: `${env.PYTHONPATH}:/opt/site-packages` } }];
}

async function declared({ tree, folder }: Site) {
  const read = (name: string): Promise<string> => tree.read(posix.join(folder, name));
  const { project, tool, "dependency-groups": dependencyGroups } = parsePyproject(await read("pyproject.toml"));
  const setup = `${await read("setup.cfg")}\n${await read("setup.py")}`;
  const name = project.name || tool.poetry.name || (/^\s*name\s*=\s*["']?([\w.-]+)/m.exec(setup)?.[1] ?? "");
  const extras = forTests(
    [project["optional-dependencies"], dependencyGroups, tool.poetry.group].flatMap(Object.entries),
  );
  const packages = [
    ...project.dependencies,
    ...tool.poetry.dependencies,
    ...extras.filter((each) => !TOOLS.test(each)),
  ];

  const allFiles = tree.paths.filter((path) => isRequirements(posix.relative(folder, path)));
  const basic = allFiles.filter((path) => /(^|\/)(requirements|base)\.txt$/.test(path));
  const files = [...new Set([...basic, ...forTests(allFiles.map((path) => [posix.relative(folder, path), [path]]))])];
  return {
    name,
    packages: [...new Set(["pytest", ...packages])].filter((each) => !each.startsWith(`${name}[`)),
    files,
    allFiles,
  };
}

/** A `dev` group also holds linters and documentation tools, so it is taken only when no group is named for tests. */
function forTests(named: [string, string[]][]): string[] {
  const tests = named.filter(([name]) => name.includes("test"));
  return (tests.length > 0 ? tests : named.filter(([name]) => name.includes("dev"))).flatMap(([, items]) => items);
}

function parsePyproject(text: string): z.infer<typeof pyprojectSchema> {
  try {
    return pyprojectSchema.parse(parseToml(text));
  } catch {
    return pyprojectSchema.parse({});
  }
}
