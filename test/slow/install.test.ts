import { readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { packed, ROOT, sourceRepository } from "../support/package.ts";
import { scratch } from "../support/scratch.ts";

const QUIET = ["--no-audit", "--no-fund", "--prefer-offline"];

async function expectExampleToRun(prefix) {
  expect(readdirSync(join(prefix, "lib/node_modules"))).toEqual(["skill-evolve"]);
  const env = { PATH: `${prefix}/bin:${process.env.PATH}`, HOME: scratch() };
  const inDemo = execa({ cwd: scratch(), env, extendEnv: false });
  await inDemo`evolve init --demo`;
  const { promotions } = JSON.parse((await inDemo`evolve --generations 3 --json`).stdout);
  expect((await inDemo`evolve apply ${promotions.at(-1).record}`).stdout).toMatch(/Applied to 1 file/);
}

test.each([10, 11])("installed globally from a git URL by npm %i, the example promotes and applies", async (major) => {
  const [tools, prefix] = [scratch(), scratch()];
  await execa("npm", ["install", "--prefix", tools, ...QUIET, `npm@${major}`]);
  const url = `git+file://${await sourceRepository()}`;
  await execa(join(tools, "node_modules/.bin/npm"), ["install", "-g", "--prefix", prefix, ...QUIET, url], {
    cwd: tools,
  });
  await expectExampleToRun(prefix);
});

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

test("installed from a tarball, the example promotes and applies, and the library is typed", async () => {
  const [tarball, prefix] = [await packed(), scratch()];
  await execa("npm", ["install", "-g", "--prefix", prefix, "--engine-strict", ...QUIET, tarball]);
  await expectExampleToRun(prefix);

  const cwd = scratch({ "package.json": '{ "type": "module" }', "use.ts": LIBRARY_USER });
  await execa("npm", ["install", ...QUIET, tarball], { cwd });
  const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules/@types")];
  const strict = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"];
  await execa(join(ROOT, "node_modules/.bin/tsc"), ["use.ts", ...strict, ...types], { cwd });
});
