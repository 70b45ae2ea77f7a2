// npm runs this before it packs evolve, and in the clone that it makes to install from a git URL.
// It imports no package, since there may be none yet.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { npm_config_global_prefix: prefix = "", npm_execpath: npm, _PACOTE_NO_PREPARE_: inClone } = process.env;
const { name } = JSON.parse(readFileSync("package.json", "utf8"));
const installed = join(prefix, "lib/node_modules", name);
const node = (...args) => execFileSync(process.execPath, args, { stdio: ["ignore", 2, 2] });

// npm 10 and 11 run `npm install` in the clone, and pass --global on to it (npm/cli#8440). So the clone gets no
// devDependencies, and a link to it replaces the folder that the package is about to be unpacked into.
if (inClone && existsSync(installed) && realpathSync(installed) === realpathSync(".")) {
  // The build can wait, because npm runs this script again before it packs the clone.
  unlinkSync(installed);
  mkdirSync(installed);
} else {
  if (!existsSync("node_modules/esbuild")) {
    const here = ["--global=false", "--location=project", "--prefix=."];
    node(npm, "ci", ...here, "--include=dev", "--include=optional", "--ignore-scripts", "--no-audit", "--no-fund");
  }
  node("scripts/build.mjs");
  node("scripts/types.mjs");
}
