import { posix } from "node:path";
import { z } from "zod";
import type { Environment } from "../../domain/environment.ts";
import { WORKSPACE } from "../../domain/paths.ts";
import { shellWord } from "../../domain/words.ts";
import type { Tree } from "../history.ts";
import { pipEnvironments } from "./pip.ts";
import { type Candidate, inFolder, makeIgnored, nearestWith, type TestPlace } from "./place.ts";
import { isForChecks, type Pyproject, pyprojectIn, pythonOf, tomlIn } from "./pyproject.ts";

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

interface Wanted {
  tree: Tree;
  /** The folder of the lockfile, and its pyproject.toml. */
  root: string;
  pyproject: Pyproject;
  /** The other packages under test. */
  members: Pyproject[];
  allExtras: boolean;
}

/** From the lockfile of uv or Poetry, with the extras for tests and then with all. Without a lockfile, from pip. */
export async function pythonCandidates(place: TestPlace): Promise<Candidate[]> {
  const { tree, folders } = place;
  const root = nearestWith(tree, folders[0] ?? ".", ["uv.lock", "poetry.lock"]);
  if (!root) return (await pipEnvironments(place)).map((environment) => ({ environment }));

  const pyproject = await pyprojectIn(tree, root);
  const members = await Promise.all(
    folders.filter((folder) => folder !== root).map((folder) => pyprojectIn(tree, folder)),
  );
  const isUv = tree.paths.includes(posix.join(root, "uv.lock"));
  const install = isUv ? uvInstall : poetryInstall;
  const hasPytest = (await tree.read(posix.join(root, isUv ? "uv.lock" : "poetry.lock"))).includes('name = "pytest"');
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
  const hasExtras = [pyproject, ...members].some(
    ({ project, tool }) => Object.keys(project["optional-dependencies"]).length > 0 || "extras" in tool.poetry,
  );
  const installs = await Promise.all(
    (hasExtras ? [false, true] : [false]).map((allExtras) => install({ tree, root, pyproject, members, allExtras })),
  );
  return installs.map((each) => ({ environment: environmentOf(each) }));
}

const flags = (flag: string, values: string[]): string =>
  values.map((value) => ` ${flag} ${shellWord(value)}`).join("");

function extrasOf(pyprojects: Pyproject[], all: boolean, flag: string): string {
  const extras = pyprojects.flatMap(({ project }) => Object.keys(project["optional-dependencies"]));
  return all ? " --all-extras" : flags(flag, [...new Set(extras)].filter(isForChecks));
}

async function uvInstall({ tree, root, pyproject, members, allExtras }: Wanted): Promise<LockedInstall> {
  const { uv } = pyproject.tool;
  const lock = await tomlIn(tree, posix.join(root, "uv.lock"), uvLockSchema);
  const named = [pyproject, ...members].flatMap((each) => Object.keys(each["dependency-groups"]));
  // Groups that conflict cannot be installed together, and the default ones are known to work.
  const groups = uv.conflicts.length > 0 ? [] : [...new Set(named)].filter(isForChecks);
  const forDocs = uv["default-groups"].filter((group) => /^docs?$/.test(group));
  const packages = members.length > 0 ? " --all-packages" : "";
  const sync = `uv sync --frozen --python python3${packages}${flags("--group", groups)}${flags("--no-group", forDocs)}${extrasOf([pyproject, ...members], allExtras, "--extra")}`;
  const fromGit = flags(
    "--no-install-package",
    lock.package.filter(({ source }) => source.git).map(({ name }) => name),
  );
  const exact = /^=*(\d[\d.]*)$/.exec(uv["required-version"])?.[1];
  // The flag that also covers path dependencies came late in uv 0.8.
  const others = `${sync} --no-install-${/^0\.[0-8]\b/.test(exact ?? "") ? "workspace" : "local"}`;
  return {
    tool: exact ? `uv@${exact}` : "uv",
    // `uv run` would otherwise install again, and a trial has no network.
    env: { UV_NO_SYNC: "1", UV_LINK_MODE: "copy", UV_PYTHON: posix.join(WORKSPACE, root, ".venv") },
    // Setup holds no credentials, so a package from a git host may be out of reach. Tests show whether it is missed.
    others: fromGit ? `{ ${others} || ${others}${fromGit}; }` : others,
    own: `${sync} --inexact${fromGit}`,
    addPytest: "uv pip install pytest",
  };
}

async function poetryInstall({ pyproject, allExtras }: Wanted): Promise<LockedInstall> {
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
