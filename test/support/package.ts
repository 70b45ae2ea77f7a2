import { join } from "node:path";
import { execa } from "execa";
import { commit, scratch } from "./scratch.ts";

export const ROOT = join(import.meta.dirname, "../..");

/** The checkout as it stands, in a repository of its own: packing builds, and other tests are using dist/. */
export async function sourceRepository() {
  const folder = scratch();
  await execa("git", ["ls-files", "-coz", "--exclude-standard"], { cwd: ROOT }).pipe(
    "xargs",
    ["-0", "cp", "--parents", "-t", folder],
    { cwd: ROOT },
  );
  commit(folder);
  return folder;
}

/** The path of a tarball that `npm pack` made. */
export async function packed() {
  const cwd = await sourceRepository();
  await execa("ln", ["-s", join(ROOT, "node_modules")], { cwd });
  const { stdout } = await execa("npm", ["pack", "--silent"], { cwd });
  return join(cwd, stdout.split("\n").at(-1));
}
