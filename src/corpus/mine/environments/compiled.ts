import { posix } from "node:path";
import type { Environment } from "../../../domain/environment.ts";
import { WORKSPACE } from "../../../domain/paths.ts";
import { shellWord } from "../../../domain/words.ts";
import { makeIgnored, type Site, toolchainAt } from "./toolchain.ts";

const DEPS = `${WORKSPACE}/.deps`;

/** Setup also compiles the test library, which every run would otherwise do anew. */
export async function goEnvironments({ folder, ask }: Site): Promise<Environment[]> {
  return [
    {
      ...toolchainAt(await ask("go", "env", "GOROOT"), "/opt/go"),
      env: { GOMODCACHE: `${DEPS}/modules`, GOCACHE: `${DEPS}/build`, GOFLAGS: "-modcacherw -buildvcs=false" },
      setup: `${makeIgnored(DEPS)} && cd ${shellWord(folder)} && go mod download && go build testing testing/internal/testdeps`,
      setupInputs: ["go.mod", "go.sum"].map((name) => posix.join(folder, name)),
    },
  ];
}

/** Cargo reads no manifest without its sources, so each commit that has dependencies fetches its own. */
export async function rustEnvironments({ tree, folder, ask }: Site): Promise<Environment[]> {
  const hasDependencies = /dependencies\]\s*[^\s[]|dependencies\./.test(
    await tree.read(posix.join(folder, "Cargo.toml")),
  );
  return [
    {
      ...toolchainAt(await ask("rustc", "--print", "sysroot"), "/opt/rust"),
      ...(hasDependencies && {
        env: { CARGO_HOME: DEPS },
        setup: `${makeIgnored(DEPS)} && cd ${shellWord(folder)} && cargo fetch`,
      }),
    },
  ];
}
