import { posix } from "node:path";
import type { Environment } from "../../domain/environment.ts";
import { WORKSPACE } from "../../domain/paths.ts";
import { shellWord } from "../../domain/words.ts";
import type { Language } from "../runners.ts";
import { nodeEnvironments } from "./node.ts";
import { inFolder, makeIgnored, type TestEnvironment, type TestPlace } from "./packages.ts";
import { pythonEnvironments } from "./python.ts";

const BY_LANGUAGE: Record<Language, (place: TestPlace) => Promise<TestEnvironment[]>> = {
  node: nodeEnvironments,
  python: pythonEnvironments,
  go: goEnvironments,
  rust: rustEnvironments,
};

/** The ways in which a commit's tests may run, the best first. Packages with lockfiles of their own are each installed. */
export async function environmentsFor(language: Language | undefined, place: TestPlace): Promise<TestEnvironment[]> {
  if (!language) return [{ environment: {} }];
  const environmentsIn = (folders: string[]) => BY_LANGUAGE[language]({ ...place, folders });
  // Packages that share an install share the folder of its programs.
  const groups = new Map<string | undefined, string[]>();
  for (const folder of place.folders) {
    const programs = (await environmentsIn([folder]))[0]?.environment.path?.[0];
    groups.set(programs, [...(groups.get(programs) ?? []), folder]);
  }
  const [first = [], ...others] = await Promise.all([...groups.values()].map(environmentsIn));
  return first.map((one, at) => others.flatMap((each) => each[at] ?? each.slice(0, 1)).reduce(combined, one));
}

function combined(first: TestEnvironment, second: TestEnvironment): TestEnvironment {
  const [a, b] = [first.environment, second.environment];
  const exports = Object.entries(b.env ?? {}).map(([name, value]) => `export ${name}=${shellWord(value)} && `);
  const both = (one?: string, other?: string): string | undefined =>
    [one && `(${one})`, other && `(${exports.join("")}${other})`].filter(Boolean).join(" && ") || undefined;
  const all = <Item>(one: Item[] = [], other: Item[] = []): Item[] => [...new Set([...one, ...other])];
  const isShared = [a, b].every(({ setup, setupInputs }) => !setup || setupInputs);
  const environment: Environment = {
    ...a,
    toolchain: all(a.toolchain, b.toolchain),
    setup: both(a.setup, b.setup),
    setupInputs: isShared ? all(a.setupInputs, b.setupInputs) : undefined,
    afterSetup: both(a.afterSetup, b.afterSetup),
  };
  return { environment, build: both(first.build, second.build) };
}

const DEPS = `${WORKSPACE}/.deps`;

const inEach = (folders: string[], command: string): string =>
  [makeIgnored(DEPS), ...folders.map((folder) => `(${inFolder(folder, command)})`)].join(" && ");

/** Setup also compiles the test library, which every run would otherwise do anew. */
async function goEnvironments({ folders }: TestPlace): Promise<TestEnvironment[]> {
  const environment = {
    toolchain: ["go"],
    env: { GOMODCACHE: `${DEPS}/modules`, GOCACHE: `${DEPS}/build`, GOFLAGS: "-modcacherw -buildvcs=false" },
    setup: inEach(folders, "go mod download && go build testing testing/internal/testdeps"),
    setupInputs: ["**/{go.mod,go.sum,go.work,go.work.sum}"],
  };
  return [{ environment }];
}

/** Cargo reads no manifest without its sources, so each commit that has dependencies fetches its own. */
async function rustEnvironments({ tree, folders }: TestPlace): Promise<TestEnvironment[]> {
  const manifests = await Promise.all(folders.map((folder) => tree.read(posix.join(folder, "Cargo.toml"))));
  const hasDependencies = manifests.some((text) => /dependencies\]\s*[^\s[]|dependencies\./.test(text));
  const fetched = { env: { CARGO_HOME: DEPS }, setup: inEach(folders, "cargo fetch") };
  return [{ environment: { toolchain: ["rust"], ...(hasDependencies && fetched) } }];
}
