import { posix } from "node:path";
import { z } from "zod";
import { pythonName } from "../../checks/kinds/dependencies.ts";
import type { Environment } from "../../domain/environment.ts";
import { WORKSPACE } from "../../domain/paths.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { shellWord } from "../../domain/words.ts";
import type { Tree } from "../history.ts";
import {
  inFolder,
  makeIgnored,
  nearestWith,
  type Pyproject,
  parseToml,
  pyprojectIn,
  type TestEnvironment,
  type TestPlace,
} from "./packages.ts";

const uvLockSchema = z.object({
  package: z.array(z.object({ name: z.string(), source: z.object({ git: z.string().optional() }) })).catch([]),
});

/** The installer's own compiled files do not belong in the workspace. */
const UNCACHED = "unset PYTHONPYCACHEPREFIX";

/** A lockfile's install, in two steps, so that commits with one lockfile share the first. */
interface LockedInstall {
  tool: string;
  env: Record<string, string>;
  others: string;
  /** The repository's own packages, which need its source. */
  own: string;
  /** For a project whose lockfile has none, since pytest also runs unittest's cases. */
  addPytest: string;
}

/** From the lockfile of uv or Poetry, with the extras for tests and then with all. Without a lockfile, from pip. */
export async function pythonEnvironments(place: TestPlace): Promise<TestEnvironment[]> {
  const { tree, folders } = place;
  const root = nearestWith(tree, folders[0] ?? ".", ["uv.lock", "poetry.lock"]);
  if (!root) return pipEnvironments(place);

  const pyproject = await pyprojectIn(tree, root);
  const members = folders.filter((folder) => folder !== root).map((folder) => pyprojectIn(tree, folder));
  const pyprojects: [Pyproject, ...Pyproject[]] = [pyproject, ...(await Promise.all(members))];
  const isUv = tree.paths.includes(posix.join(root, "uv.lock"));
  const lock = await tree.read(posix.join(root, isUv ? "uv.lock" : "poetry.lock"));
  const hasPytest = lock.includes('name = "pytest"');
  const venv = posix.join(WORKSPACE, root, ".venv");
  const environmentOf = ({ tool, env, others, own, addPytest }: LockedInstall): Environment => ({
    toolchain: [pythonOf(pyproject), tool],
    path: [posix.join(root, ".venv/bin")],
    env: { ...env, VIRTUAL_ENV: venv, PYTHONPYCACHEPREFIX: `${venv}/pycache` },
    // Starting pytest once compiles it and its plugins, which every run would otherwise do anew.
    setup: inFolder(
      root,
      `(${UNCACHED} && ${others}) && ${makeIgnored(".venv")} && { pytest --co -qq >/dev/null 2>&1; true; }`,
    ),
    setupInputs: ["**/{pyproject.toml,uv.lock,uv.toml,poetry.lock,poetry.toml}"],
    afterSetup: inFolder(root, `${UNCACHED} && ${own}${hasPytest ? "" : ` && ${addPytest}`}`),
  });
  const hasExtras = pyprojects.some(
    ({ project, tool }) => Object.keys(project["optional-dependencies"]).length > 0 || "extras" in tool.poetry,
  );
  return (hasExtras ? [false, true] : [false]).map((allExtras) => ({
    environment: environmentOf(
      isUv ? uvInstall(pyprojects, lock, venv, allExtras) : poetryInstall(pyproject, allExtras),
    ),
  }));
}

const flags = (flag: string, values: string[]): string =>
  values.map((value) => ` ${flag} ${shellWord(value)}`).join("");

function extrasOf(pyprojects: Pyproject[], all: boolean, flag: string): string {
  const extras = pyprojects.flatMap(({ project }) => Object.keys(project["optional-dependencies"]));
  return all ? " --all-extras" : flags(flag, [...new Set(extras)].filter(isForChecks));
}

/** `pyprojects` holds the lockfile's own, and then those of the other packages under test. */
function uvInstall(
  pyprojects: [Pyproject, ...Pyproject[]],
  lock: string,
  venv: string,
  allExtras: boolean,
): LockedInstall {
  const { uv } = pyprojects[0].tool;
  const named = pyprojects.flatMap((each) => Object.keys(each["dependency-groups"]));
  // Groups that conflict cannot be installed together, and the default ones are known to work.
  const groups = uv.conflicts.length > 0 ? [] : [...new Set(named)].filter(isForChecks);
  const forDocs = uv["default-groups"].filter((group) => /^docs?$/.test(group));
  const packages = pyprojects.length > 1 ? " --all-packages" : "";
  const sync = `uv sync --frozen --python python3${packages}${flags("--group", groups)}${flags("--no-group", forDocs)}${extrasOf(pyprojects, allExtras, "--extra")}`;
  const gitPackages = parseToml(lock, uvLockSchema).package.flatMap(({ name, source }) => (source.git ? name : []));
  const fromGit = flags("--no-install-package", gitPackages);
  const exact = /^=*(\d[\d.]*)$/.exec(uv["required-version"])?.[1];
  // The flag that also covers path dependencies came late in uv 0.8.
  const others = `${sync} --no-install-${/^0\.[0-8]\b/.test(exact ?? "") ? "workspace" : "local"}`;
  return {
    tool: exact ? `uv@${exact}` : "uv",
    // `uv run` would otherwise install again, and a trial has no network.
    env: { UV_NO_SYNC: "1", UV_LINK_MODE: "copy", UV_PYTHON: venv },
    // Setup holds no credentials, so a package from a git host may be out of reach. Tests show whether it is missed.
    others: fromGit ? `{ ${others} || ${others}${fromGit}; }` : others,
    own: `${sync} --inexact${fromGit}`,
    addPytest: "uv pip install pytest",
  };
}

function poetryInstall(pyproject: Pyproject, allExtras: boolean): LockedInstall {
  const groups = Object.keys({ ...pyproject.tool.poetry.group, ...pyproject["dependency-groups"] }).filter(isForChecks);
  const install = `poetry install --no-interaction${flags("--with", groups)}${extrasOf([pyproject], allExtras, "--extras")}`;
  return {
    tool: "poetry",
    env: { POETRY_KEYRING_ENABLED: "false" },
    others: `python3 -m venv --without-pip .venv && ${install} --no-root --no-directory`,
    own: install,
    addPytest: "python3 -m ensurepip && python3 -m pip install --quiet pytest",
  };
}

const isRequirements = pathMatcher(["{*requirements*,requirements/*}.txt", "test{,s}/requirements*.txt"]);
const isManifest = pathMatcher(["**/{pyproject.toml,setup.py,setup.cfg}", "!**/{test,tests,fixtures,testdata}/**"]);
/** Large, and no test or house rule runs them. */
const TOOLS = /^(sphinx|furo|mkdocs|pylint|pre.commit|tox|nox|build|twine|hatch)\b/i;
const PIP = ".venv/bin/pip --quiet --disable-pip-version-check";
const VENV = `python3 -m venv .venv && ${makeIgnored(".venv")}`;

/** What the commit declares, shared by commits that agree; failing that, the packages themselves, installed editable. */
async function pipEnvironments({ tree, folders }: TestPlace): Promise<TestEnvironment[]> {
  const [folder = "."] = folders;
  const places = new Set([...folders, ...tree.paths.filter((path) => isManifest(path)).map(posix.dirname)]);
  const all = await Promise.all([...places].map((place) => packageIn(tree, place)));
  const localFor = (requirement: string) => all.find(({ name }) => name && name === nameOf(requirement));
  const used = new Set(all.filter((each) => folders.includes(each.folder)));
  const allFiles = tree.paths.filter((path) => isRequirements(posix.relative(folder, path)));
  const basic = allFiles.filter((path) => /(^|\/)(requirements|base)\.txt$/.test(path));
  const files = [...new Set([...basic, ...forChecks(allFiles.map((path) => [posix.relative(folder, path), [path]]))])];
  const packages = new Set(["pytest", ...[...used].flatMap((each) => each.needsForChecks)]);
  const use = (requirements: Iterable<string>): void => {
    for (const local of [...requirements].flatMap((each) => localFor(each) ?? [])) used.add(local);
  };
  use([...packages, ...(await Promise.all(allFiles.map(tree.read))).flatMap((text) => text.split("\n"))]);
  // A set's iterator also visits what is added on the way.
  for (const { needs, mentions } of used) {
    for (const need of needs) packages.add(need);
    use([...needs, ...mentions]);
  }

  const wanted = [
    ...[...packages].filter((each) => !localFor(each)).map(shellWord),
    ...files.map((file) => `-r ${shellWord(file)}`),
  ].join(" ");
  const sources = [...used].flatMap((each) => ["src", "."].map((path) => posix.join(WORKSPACE, each.folder, path)));
  const base = {
    toolchain: [pythonOf(await pyprojectIn(tree, folder))],
    path: [".venv/bin"],
    env: { PYTHONPATH: sources.join(":"), PYTHONDONTWRITEBYTECODE: "1" },
  };
  const editable = [...used].map((each) => `-e ${shellWord(`./${each.folder}[test,tests,testing]`)}`).join(" ");
  const marks = [...used].filter(({ name }) => name).map(markInstalled);
  return [
    { ...base, setup: [VENV, ...marks, `${PIP} install ${wanted}`].join(" && "), setupInputs: allFiles },
    { ...base, setup: `${VENV} && SETUPTOOLS_SCM_PRETEND_VERSION=999 ${PIP} install ${wanted} ${editable}` },
  ].map((environment) => ({ environment }));
}

/** Keeps pip from fetching a release of the package, which may hold the answers, for another that depends on it. */
function markInstalled({ name, version }: { name: string; version: string }): string {
  const folder = `"$(echo .venv/lib/*/site-packages)"/${name.replaceAll("-", "_")}-${version}.dist-info`;
  return `mkdir ${folder} && printf 'Metadata-Version: 2.1\\nName: ${name}\\nVersion: ${version}\\n' >${folder}/METADATA`;
}

async function packageIn(tree: Tree, folder: string) {
  const read = (name: string): Promise<string> => tree.read(posix.join(folder, name));
  const { project, tool, "dependency-groups": groups } = await pyprojectIn(tree, folder);
  const setup = `${await read("setup.cfg")}\n${await read("setup.py")}`;
  const namesIn = (table: object): string[] => Object.keys(table).filter((name) => name !== "python");
  const poetryGroups = Object.entries(tool.poetry.group).map(([name, group]): [string, string[]] => [
    name,
    namesIn(group.dependencies),
  ]);
  const extras = forChecks([...[project["optional-dependencies"], groups].flatMap(Object.entries), ...poetryGroups]);
  return {
    folder,
    name: nameOf(project.name || tool.poetry.name || (/\bname\s*=\s*["']?([\w.-]+)/m.exec(setup)?.[1] ?? "")),
    version: /^\d+(\.\d+)*/.exec(project.version)?.[0] ?? "999",
    needs: [...project.dependencies, ...namesIn(tool.poetry.dependencies)],
    /** The words of setup.py and setup.cfg, whose requirements only pip can read. */
    mentions: setup.match(/[\w.-]+/g) ?? [],
    needsForChecks: extras.filter((each) => !TOOLS.test(each)),
  };
}

const nameOf = (requirement: string): string => pythonName(/^[\w.-]*/.exec(requirement)?.[0] ?? "");

/** A `dev` group often holds documentation tools too, so it is taken only when no group is named for tests. */
function forChecks(named: [string, string[]][]): string[] {
  const hasTests = named.some(([name]) => name.includes("test"));
  return named.filter(([name]) => (name.includes("dev") ? !hasTests : isForChecks(name))).flatMap(([, items]) => items);
}

/** The toolchain's name for the oldest Python that a project supports. */
function pythonOf({ project, tool }: Pyproject): string {
  const range = project["requires-python"] || String(tool.poetry.dependencies.python ?? "");
  const least = /(?:^|[>=~^]\s*)(3\.\d+)/.exec(range.replace(/[<!]=?\s*[\d.*]+/g, ""))?.[1];
  return least ? `python@${least}` : "python";
}

/** Groups and extras that hold what tests, linters and type checkers need. */
const isForChecks = (name: string): boolean => /test|lint|typ|style|format|mypy|pre-commit|^dev/.test(name);
