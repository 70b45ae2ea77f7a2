// Bundles every library, which is why package.json lists them as devDependencies. A package that had dependencies
// could lose them in a global install from git: see prepare.mjs.
import { rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { globSync } from "tinyglobby";
import { noticesFor } from "./notices.mjs";

const shared = {
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  logLevel: "warning",
  metafile: true,
  // Bundled CommonJS packages expect these.
  banner: {
    js: 'import{createRequire as requireFrom}from"node:module";const require=requireFrom(import.meta.url),__filename=import.meta.filename;',
  },
};

rmSync("dist/chunks", { recursive: true, force: true });
const builds = await Promise.all([
  // Node takes twice as long to start a command when it has to find and load the libraries' files one by one.
  // Splitting lets each command load only its own code, and gives the command and the library the same classes.
  build({
    ...shared,
    entryPoints: { cli: "src/main.ts", index: "src/index.ts" },
    outdir: "dist",
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
  }),
  // A sandbox sees no node_modules, so each guest program is one whole file.
  build({
    ...shared,
    entryPoints: globSync("src/guest/*.ts"),
    outdir: "dist/guest",
    outExtension: { ".js": ".mjs" },
    minify: true,
  }),
]);
const bundled = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesFor(bundled));
