import { rmSync } from "node:fs";
import { build } from "esbuild";
import { globSync } from "tinyglobby";

const shared = { bundle: true, platform: "node", target: "node20", format: "esm", logLevel: "warning" };

rmSync("dist/chunks", { recursive: true, force: true });
await Promise.all([
  // Splitting lets each command load only its own code and libraries.
  build({
    ...shared,
    entryPoints: { cli: "src/cli/main.ts", index: "src/index.ts" },
    outdir: "dist",
    packages: "external",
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
    banner: { js: 'import{createRequire as requireFrom}from"node:module";const require=requireFrom(import.meta.url);' },
  }),
]);
