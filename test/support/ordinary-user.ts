import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { buildSync } from "esbuild";
import { execa, execaSync } from "execa";
import { scratch } from "./scratch.ts";

const CHECKOUT = join(import.meta.dirname, "../..");
const NOBODY = 65534;
const AS_ROOT = process.getuid() === 0;

/** Who a test can be. For `describe.each`. */
export const USERS = AS_ROOT ? ["root", "an ordinary user"] : ["an ordinary user"];

/**
 * An unprivileged user with a home and a copy of evolve: nobody if the tests run as root, and else whoever runs them.
 * It is a copy, of Node too, because the checkout may lie in a folder that only root can enter.
 * Given "root", it is the same without the change of user.
 */
export function ordinaryUser(who = "an ordinary user") {
  const switched = AS_ROOT && who !== "root";
  const folder = scratch();
  const home = join(folder, "home");
  const installed = join(folder, "evolve");
  const node = switched && !process.execPath.startsWith("/usr/") ? join(folder, "node") : process.execPath;
  mkdirSync(home);
  for (const path of ["package.json", "dist/guest"]) copy(path, installed);
  if (node !== process.execPath) cpSync(process.execPath, node);

  /** Hands over folders that the test made, such as a project. */
  const own = (...paths) => void (switched && execaSync("chown", ["-R", `${NOBODY}:${NOBODY}`, ...paths]));
  own(folder);

  /** Runs any program. Takes execa's options, and gives its subprocess, which never rejects. */
  const run = (program, args = [], options = {}) =>
    execa(program, args, {
      cwd: home,
      reject: false,
      extendEnv: false,
      ...(switched && { uid: NOBODY, gid: NOBODY }),
      ...options,
      env: { PATH: `${folder}:/usr/local/bin:/usr/bin:/bin`, HOME: home, ...options.env },
    });

  return {
    home,
    own,
    run,
    /** Runs a TypeScript file, which may import from src/. */
    script(file, args = [], { nodePath = node, ...options } = {}) {
      const outfile = join(installed, `${basename(file)}.mjs`);
      if (!existsSync(outfile)) bundle(file, outfile);
      return run(nodePath, [outfile, ...args], options);
    },
    /** Runs the `evolve` command. */
    evolve(args = [], options = {}) {
      const outfile = join(installed, "dist/cli.js");
      if (!existsSync(outfile)) {
        for (const path of JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8")).files)
          copy(path, installed);
      }
      return run(node, [outfile, ...args], options);
    },
  };
}

function copy(path, installed) {
  if (existsSync(join(CHECKOUT, path))) cpSync(join(CHECKOUT, path), join(installed, path), { recursive: true });
}

function bundle(file, outfile) {
  const banner = {
    js: 'import{createRequire as $r}from"node:module";const require=$r(import.meta.url),__filename=process.argv[1];',
  };
  buildSync({ entryPoints: [file], outfile, bundle: true, platform: "node", format: "esm", banner, logLevel: "error" });
}
