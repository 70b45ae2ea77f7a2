import { posix } from "node:path";
import { WORKSPACE } from "../../domain/paths.ts";
import { type Candidate, inFolder, makeIgnored, type TestPlace } from "./place.ts";

const DEPS = `${WORKSPACE}/.deps`;

const inEach = (folders: string[], command: string): string =>
  [makeIgnored(DEPS), ...folders.map((folder) => `(${inFolder(folder, command)})`)].join(" && ");

/** Setup also compiles the test library, which every run would otherwise do anew. */
export async function goCandidates({ folders }: TestPlace): Promise<Candidate[]> {
  const environment = {
    toolchain: ["go"],
    env: { GOMODCACHE: `${DEPS}/modules`, GOCACHE: `${DEPS}/build`, GOFLAGS: "-modcacherw -buildvcs=false" },
    setup: inEach(folders, "go mod download && go build testing testing/internal/testdeps"),
    setupInputs: ["**/{go.mod,go.sum,go.work,go.work.sum}"],
  };
  return [{ environment }];
}

/** Cargo reads no manifest without its sources, so each commit that has dependencies fetches its own. */
export async function rustCandidates({ tree, folders }: TestPlace): Promise<Candidate[]> {
  const manifests = await Promise.all(folders.map((folder) => tree.read(posix.join(folder, "Cargo.toml"))));
  const hasDependencies = manifests.some((text) => /dependencies\]\s*[^\s[]|dependencies\./.test(text));
  const fetched = { env: { CARGO_HOME: DEPS }, setup: inEach(folders, "cargo fetch") };
  return [{ environment: { toolchain: ["rust"], ...(hasDependencies && fetched) } }];
}
