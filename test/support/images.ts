// Images that are made from this machine and Debian's packages, so that no test needs an image registry.
// `engine` runs podman or docker with the arguments that it is given.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { writeFiles } from "./scratch.ts";

const PROGRAMS = ["sh", "cat", "ls", "touch", "mkdir", "rm", "ln", "chmod", "env", "sleep", "setsid", "id"];

async function importRoot(engine, tag, changes, fill) {
  const folder = mkdtempSync(join(tmpdir(), "evolve-test-"));
  try {
    const root = join(folder, "root");
    mkdirSync(root);
    await execa("chmod", ["755", folder]);
    await fill(root);
    await execa("tar", ["-C", root, "-cf", `${root}.tar`, "."]);
    await engine("import", ...changes.map((change) => `--change=${change}`), `${root}.tar`, tag);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** A few of this machine's programs, and the libraries of `linked`. */
export const importImage = (engine, tag, { linked = [], files = {}, changes = [] } = {}) =>
  importRoot(engine, tag, changes, async (root) => {
    const programs = PROGRAMS.map((program) => `/bin/${program}`);
    const { stdout } = await execa("ldd", [...programs, ...linked]);
    const libraries = new Set([...stdout.matchAll(/(\/\S+) \(0x/g)].map(([, path]) => path));
    await execa("cp", ["-L", "--parents", ...programs, ...libraries, root]);
    writeFiles(root, { "etc/passwd": "root:x:0:0::/root:/bin/sh\n", ...files });
  });

/** Debian with `packages` and this machine's Node and npm. It trusts what this machine trusts, for a mirror's sake. */
export function importDebian(engine, tag, packages) {
  const changes = ["ENV NODE_EXTRA_CA_CERTS=/etc/host-certificates.crt"];
  return importRoot(engine, tag, changes, async (root) => {
    // In this mode its mounts are private, so none can be left in the folder that is removed.
    const options = ["--mode=unshare", "--variant=apt", `--include=libstdc++6,${packages}`];
    const apt = ['Acquire::Check-Valid-Until "false"', 'Acquire::Check-Date "false"', 'Acquire::Languages "none"'];
    const source = "deb http://deb.debian.org/debian bookworm main";
    await execa("mmdebstrap", [...options, ...apt.map((line) => `--aptopt=${line}`), "bookworm", root, source]);
    const npm = join(realpathSync((await execa("which", ["npm"])).stdout), "../..");
    const script = `cp "$1" usr/local/bin/node && cp -r "$2" usr/local/lib/npm
      ln -s ../lib/npm/bin/npm-cli.js usr/local/bin/npm
      cp -L /etc/ssl/certs/ca-certificates.crt etc/host-certificates.crt`;
    await execa("sh", ["-ec", script, "sh", process.execPath, npm], { cwd: root });
  });
}
