import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { globSync } from "tinyglobby";

const { optionalDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const shared = { bundle: true, platform: "node", target: "node20", format: "esm", logLevel: "warning", outdir: "dist" };
// Splitting lets each command load only its own code.
const split = { ...shared, splitting: true, chunkNames: "chunks/[name]-[hash]" };
// Bundled CommonJS packages expect these.
const banner = {
  js: 'import{createRequire as requireFrom}from"node:module";const require=requireFrom(import.meta.url),__filename=import.meta.filename;',
};

rmSync("dist/chunks", { recursive: true, force: true });
await Promise.all([
  build({ ...split, entryPoints: { index: "src/index.ts" }, packages: "external" }),
  // Node takes twice as long to start a command when it has to find and load the libraries' files one by one.
  build({ ...split, entryPoints: { cli: "src/main.ts" }, external: Object.keys(optionalDependencies), banner }),
  // A sandbox sees no node_modules, so each guest program is one whole file.
  build({
    ...shared,
    entryPoints: globSync("src/guest/*.ts"),
    outdir: "dist/guest",
    outExtension: { ".js": ".mjs" },
    minify: true,
    banner,
  }),
]);
