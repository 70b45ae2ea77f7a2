import { posix } from "node:path";
import type { Environment } from "../../domain/environment.ts";
import { WORKSPACE } from "../../domain/paths.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { shellWord } from "../../domain/words.ts";
import type { Tree } from "../history.ts";
import { makeIgnored, type TestPlace } from "./place.ts";
import { isForChecks, pyprojectIn, pythonOf } from "./pyproject.ts";

const isRequirements = pathMatcher(["{*requirements*,requirements/*}.txt", "test{,s}/requirements*.txt"]);
const isManifest = pathMatcher(["**/{pyproject.toml,setup.py,setup.cfg}", "!**/{test,tests,fixtures,testdata}/**"]);
/** Large, and no test or house rule runs them. */
const TOOLS = /^(sphinx|furo|mkdocs|pylint|pre.commit|tox|nox|build|twine|hatch)\b/i;
const PIP = ".venv/bin/pip --quiet --disable-pip-version-check";
const VENV = `python3 -m venv .venv && ${makeIgnored(".venv")}`;

interface LocalPackage {
  folder: string;
  name: string;
  version: string;
  needs: string[];
  needsForChecks: string[];
  /** The words of setup.py and setup.cfg, whose requirements only pip can read. */
  mentions: string[];
}

/** What the commit declares, shared by commits that agree; failing that, the packages themselves, installed editable. */
export async function pipEnvironments({ tree, folders }: TestPlace): Promise<Environment[]> {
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
  ];
}

/** Keeps pip from fetching a release of the package, which may hold the answers, for another that depends on it. */
function markInstalled({ name, version }: LocalPackage): string {
  const folder = `"$(echo .venv/lib/*/site-packages)"/${name.replaceAll("-", "_")}-${version}.dist-info`;
  return `mkdir ${folder} && printf 'Metadata-Version: 2.1\\nName: ${name}\\nVersion: ${version}\\n' >${folder}/METADATA`;
}

async function packageIn(tree: Tree, folder: string): Promise<LocalPackage> {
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
    mentions: setup.match(/[\w.-]+/g) ?? [],
    needsForChecks: extras.filter((each) => !TOOLS.test(each)),
  };
}

/** Python's names ignore case, and treat `-`, `_` and `.` alike. */
const nameOf = (requirement: string): string =>
  (/^[\w.-]*/.exec(requirement)?.[0] ?? "").toLowerCase().replace(/[-_.]+/g, "-");

/** A `dev` group often holds documentation tools too, so it is taken only when no group is named for tests. */
function forChecks(named: [string, string[]][]): string[] {
  const hasTests = named.some(([name]) => name.includes("test"));
  return named.filter(([name]) => (name.includes("dev") ? !hasTests : isForChecks(name))).flatMap(([, items]) => items);
}
