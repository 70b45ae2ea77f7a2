import { cpSync, existsSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { projectAt } from "./support/project.ts";
import { commit, git, scratch } from "./support/scratch.ts";

const ROOT = join(import.meta.dirname, "..");
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const manifest = JSON.parse(read("package.json"));

/** What the entry points are made of, and the packages that they leave to be loaded at run time. */
async function graphOf(entries, options) {
  const entryPoints = globSync(entries, { cwd: ROOT });
  const common = { absWorkingDir: ROOT, outdir: "unused", write: false, metafile: true, logLevel: "silent" };
  const { metafile } = await build({
    ...common,
    entryPoints,
    bundle: true,
    platform: "node",
    format: "esm",
    ...options,
  });
  const imports = Object.values(metafile.inputs).flatMap((input) => input.imports);
  const loaded = imports.filter(({ external, path }) => external && /^[@\w]/.test(path) && !isBuiltin(path));
  return { files: Object.keys(metafile.inputs), loaded: [...new Set(loaded.map(({ path }) => path))] };
}

const packagesIn = (text) =>
  new Set([...text.matchAll(/^.*node_modules\/((?:@[^/]+\/)?[^/]+)/gm)].map(([, name]) => name));

test("the package has no dependencies, and loads none", async () => {
  expect({ ...manifest.dependencies, ...manifest.optionalDependencies }).toEqual({});
  const { loaded } = await graphOf(["dist/*.js", "dist/guest/*"], { packages: "external", splitting: true });
  expect(loaded).toEqual([]);
});

test("the container's image gets the files that the package has", () => {
  const allowed = read(".dockerignore").match(/(?<=^!).*/gm);
  expect([...allowed, "Dockerfile", ".dockerignore"]).toEqual(["package.json", ...manifest.files]);
});

test("what is bundled ships with its licence, in the guest programs too", async () => {
  const notices = read("dist/THIRD-PARTY-NOTICES.txt");
  const { files } = await graphOf(["src/{main,index}.ts", "src/guest/*.ts"], { splitting: true });
  const bundled = [...packagesIn(files.join("\n"))];
  expect(bundled).toEqual(expect.arrayContaining(["openai", "@anthropic-ai/sdk", "commander", "bullmq"]));
  for (const name of bundled) {
    expect(notices.includes(`=== ${name} `), name).toBe(true);
    const licence = `node_modules/${name}/LICENSE`;
    if (existsSync(join(ROOT, licence))) expect(notices.includes(read(licence).trim()), licence).toBe(true);
  }
});

test("a clone has evidence/ and generations/, and the example leaves nothing there to commit", async () => {
  const readmes = ["evidence/README.md", "generations/README.md"];
  const [origin, clone] = [scratch(), scratch()];
  for (const path of [".gitignore", ...readmes]) cpSync(join(ROOT, path), join(origin, path));
  await projectAt(origin).evolve("init", "--demo");
  commit(origin);
  git(clone, "clone", "-q", origin, ".");

  const { generations } = await projectAt(clone).json("--generations", "1");
  expect(generations).toHaveLength(1);
  expect(existsSync(join(clone, "evidence/trials"))).toBe(true);
  git(clone, "add", "-A");
  expect(git(clone, "status", "--porcelain")).toBe("");
  expect(git(clone, "ls-files", "evidence", "generations").split("\n")).toEqual(readmes);
});
