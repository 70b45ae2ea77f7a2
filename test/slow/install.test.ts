import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { commit, scratch } from "../support/scratch.ts";

const ROOT = join(import.meta.dirname, "../..");

/** The checkout as it stands, in a repository of its own: packing builds, and other tests are using dist/. */
async function sourceRepository() {
  const folder = scratch();
  await execa("git", ["ls-files", "-coz", "--exclude-standard"], { cwd: ROOT }).pipe(
    "xargs",
    ["-0", "cp", "--parents", "-t", folder],
    { cwd: ROOT },
  );
  commit(folder);
  return folder;
}

const SOURCES = {
  async "npm pack"() {
    const cwd = await sourceRepository();
    await execa("ln", ["-s", join(ROOT, "node_modules")], { cwd });
    const { stdout } = await execa("npm", ["pack", "--silent"], { cwd });
    return join(cwd, stdout.split("\n").at(-1));
  },
  "a git URL": async () => `git+file://${await sourceRepository()}`,
};

const LIBRARY_USER = `
import { openGate, openHost, openProject, runLoop, type Verdict } from "skill-evolve";
const verdict: Verdict | undefined = openGate({ tasks: [{ id: "a" }], seed: 1 }).verdict();
const project = await openProject({ cwd: "." });
const { generations } = await runLoop(project, await openHost({ env: {}, project }), { generations: 1 });
// @ts-expect-error
const wrong: number = generations[0]?.decision;
// The type of a zod schema would be \`any\` if the package lacked its declarations.
// @ts-expect-error
const untyped: Verdict["decision"] = 1;
`;

test.each(Object.keys(SOURCES))(
  "installed from %s, the example promotes and applies, and the library is typed",
  async (name) => {
    const prefix = scratch({ "package.json": '{ "type": "module" }', "use.ts": LIBRARY_USER });
    await execa("npm", ["install", "--engine-strict", "--no-audit", "--no-fund", await SOURCES[name]()], {
      cwd: prefix,
    });
    const env = { PATH: `${prefix}/node_modules/.bin:${process.env.PATH}`, HOME: scratch() };
    const inDemo = execa({ cwd: scratch(), env, extendEnv: false });

    await inDemo`evolve init --demo`;
    const { promotions } = JSON.parse((await inDemo`evolve --generations 3 --json`).stdout);
    expect((await inDemo`evolve apply ${promotions.at(-1).record}`).stdout).toMatch(/Applied to 1 file/);

    const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules/@types")];
    const strict = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"];
    await execa(join(ROOT, "node_modules/.bin/tsc"), ["use.ts", ...strict, ...types], { cwd: prefix });
  },
);
