import { posix } from "node:path";
import { z } from "zod";
import type { Environment } from "../../../domain/environment.ts";
import { WORKSPACE } from "../../../domain/paths.ts";
import { shellWord } from "../../../domain/words.ts";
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
}

/** From the lockfile of uv or Poetry, with the extras for tests and then with all. Without a lockfile, from pip. */
export async function pythonCandidates(place: TestPlace): Promise<Candidate[]> {
  const { tree, folders } = place;
  const root = nearestWith(tree, folders[0] ?? ".", ["uv.lock", "poetry.lock"]);
  if (!root) return (await pipEnvironments(place)).map((environment) => ({ environment }));

  const pyproject = await pyprojectIn(tree, root);
  const install = tree.paths.includes(posix.join(root, "uv.lock")) ? uvInstall : poetryInstall;
  const venv = posix.join(WORKSPACE, root, ".venv");
  const environmentOf = ({ tool, env, others, own }: LockedInstall): Environment => ({
    toolchain: [pythonOf(pyproject), tool],
    path: [posix.join(root, ".venv/bin")],
    env: { ...env, VIRTUAL_ENV: venv, PYTHONPYCACHEPREFIX: `${venv}/pycache` },
    // Starting pytest once compiles it and its plugins, which every run would otherwise do anew.
    setup: inFolder(
      root,
      `(${UNCACHED} && ${others}) && ${makeIgnored(".venv")} && { pytest --co -qq >/dev/null 2>&1; true; }`,
    ),
    setupInputs: ["**/{pyproject.toml,uv.lock,uv.toml,poetry.lock,poetry.toml}"],
    afterSetup: inFolder(root, `${UNCACHED} && ${own}`),
  });
  const hasExtras =
    Object.keys(pyproject.project["optional-dependencies"]).length > 0 || "extras" in pyproject.tool.poetry;
  const installs = await Promise.all(
    (hasExtras ? [false, true] : [false]).map((all) => install(place, root, pyproject, all)),
  );
  return installs.map((each) => ({ environment: environmentOf(each) }));
}

const flags = (flag: string, values: string[]): string =>
  values.map((value) => ` ${flag} ${shellWord(value)}`).join("");

const extrasOf = ({ project }: Pyproject, all: boolean, flag: string): string =>
  all ? " --all-extras" : flags(flag, Object.keys(project["optional-dependencies"]).filter(isForChecks));

async function uvInstall(
  { tree, folders }: TestPlace,
  root: string,
  pyproject: Pyproject,
  allExtras: boolean,
): Promise<LockedInstall> {
  const { uv } = pyproject.tool;
  const lock = await tomlIn(tree, posix.join(root, "uv.lock"), uvLockSchema);
  const members = await Promise.all(
    folders.filter((folder) => folder !== root).map((folder) => pyprojectIn(tree, folder)),
  );
  const named = [pyproject, ...members].flatMap((each) => Object.keys(each["dependency-groups"]));
  // Groups that conflict cannot be installed together, and the default ones are known to work.
  const groups = uv.conflicts.length > 0 ? [] : [...new Set(named)].filter(isForChecks);
  const forDocs = uv["default-groups"].filter((group) => /^docs?$/.test(group));
  const packages = members.length > 0 ? " --all-packages" : "";
  const sync = `uv sync --frozen --python python3${packages}${flags("--group", groups)}${flags("--no-group", forDocs)}${extrasOf(pyproject, allExtras, "--extra")}`;
  const fromGit = flags(
    "--no-install-package",
    lock.package.filter(({ source }) => source.git).map(({ name }) => name),
  );
  const others = `${sync} --no-install-local`;
  const exact = /^=*(\d[\d.]*)$/.exec(uv["required-version"])?.[1];
  return {
    tool: exact ? `uv@${exact}` : "uv",
    // `uv run` would otherwise install again, and a trial has no network.
    env: { UV_NO_SYNC: "1", UV_LINK_MODE: "copy", UV_PYTHON: posix.join(WORKSPACE, root, ".venv") },
    // Setup holds no credentials, so a package from a git host may be out of reach. Tests show whether it is missed.
    others: fromGit ? `{ ${others} || ${others}${fromGit}; }` : others,
    own: `${sync} --inexact${fromGit}`,
  };
}

async function poetryInstall(
  _place: TestPlace,
  _root: string,
  pyproject: Pyproject,
  allExtras: boolean,
): Promise<LockedInstall> {
  const groups = Object.keys({ ...pyproject.tool.poetry.group, ...pyproject["dependency-groups"] }).filter(isForChecks);
  const install = `poetry install --no-interaction${flags("--with", groups)}${extrasOf(pyproject, allExtras, "--extras")}`;
  return {
    tool: "poetry",
    env: { POETRY_KEYRING_ENABLED: "false" },
    others: `python3 -m venv --without-pip .venv && ${install} --no-root --no-directory`,
    own: install,
  };
}
