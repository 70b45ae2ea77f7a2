import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { agentVersion } from "../src/agents/version.ts";
import { openProject } from "../src/cli/open.ts";
import { checkSchema, requireModules } from "../src/domain/check.ts";
import { agentStampSchema } from "../src/domain/generation.ts";
import { readIncumbent } from "../src/store/incumbent.ts";
import { concealedPaths } from "../src/store/layout.ts";
import { loadModules } from "../src/store/modules.ts";
import { gradeWork } from "./checks/attempt.ts";
import { gatewayTo } from "./support/gateway.ts";
import { projectAt } from "./support/project.ts";
import { mockProvider } from "./support/provider.ts";
import { scratch, writeFiles } from "./support/scratch.ts";

function example(files = {}) {
  const home = scratch();
  cpSync(join(import.meta.dirname, "../example/extensions"), home, { recursive: true });
  writeFiles(home, files);
  onTestFinished(() => loadModules([]));
  return home;
}

const load = (source) => loadModules([join(example({ "mine.mjs": `export default ${source};` }), "mine.mjs")]);

test("the example's importer, agent and check make a bench", async () => {
  const provider = await mockProvider(({ text }) => {
    const city = text.includes("Norway") ? "Oslo" : "Lima";
    return { text: text.includes("five words") ? city : `The capital of that country is ${city}.` };
  });
  const own = projectAt(example(), provider.env);
  const imported = await own.json("corpus", "import", "capitals.quiz");
  expect(imported.tasks.map(({ id, format }) => `${format} ${id}`)).toEqual(["quiz capitals-1", "quiz capitals-2"]);

  const { stderr } = await own.evolve("bench", "--runs", "1");
  const outcomes = own.trials().map(({ outcome }) => [outcome.score, outcome.checks?.[1].rule]);
  expect(outcomes.sort(), stderr).toEqual([
    [0.5, "broken"],
    [0.5, "broken"],
    [1, "kept"],
    [1, "kept"],
  ]);

  own.write({ "bad.quiz": "No answer here\n" });
  expect((await own.evolve("corpus", "import", "bad.quiz")).stderr).toContain(
    "bad.quiz:1: expected `question = answer`",
  );
});

test("a module's text is part of the arm and of the checks, and a record reads without it", async () => {
  const home = example();
  const measured = async () => {
    const { config } = await openProject({ cwd: home });
    return { spec: config.agent, version: await agentVersion(config.agent, {}), check: config.checks[0].check };
  };
  const edit = (name) => writeFiles(home, { [name]: `${readFileSync(join(home, name))}// edited\n` });
  const first = await measured();
  edit("agent.mjs");
  const second = await measured();
  expect(second.version).not.toBe(first.version);
  expect(second.check).toEqual(first.check);
  edit("check.mjs");
  expect((await measured()).check).not.toEqual(first.check);
  expect(() => requireModules([first.check])).toThrow("its text is not the run's");

  await loadModules([]);
  expect(agentStampSchema.parse(first).spec.kind).toBe("one-shot");
  await expect(agentVersion(first.spec, {})).rejects.toThrow("no loaded module adds it");
});

test("a module is concealed from trials, and is no target", async () => {
  const home = example();
  writeFiles(home, { "evolve.yaml": readFileSync(join(home, "evolve.yaml"), "utf8").replace("AGENTS.md", '"*.m*"') });
  const project = await openProject({ cwd: home });
  expect(concealedPaths(project)).toContain("check.mjs");
  expect(Object.keys((await readIncumbent(project)).targets)).toEqual(["AGENTS.md"]);
});

const AGENT = "{ options: [], skillFolders: [], instructionFiles: [], program: '1', launch() {} }";

test.each([
  ["export default {", /Cannot load the module .*importer\.mjs/],
  ["export const checks = {};", "importer.mjs: default export: is missing"],
  ["export default { check: {} };", 'unknown key "check" (did you mean "checks"?)'],
  ["export default { checks: { mine: {} } };", "checks.mine.grade: expected a function"],
  ['export default { checks: { "max-words": { grade() {} } } };', "both add checks.max-words"],
  [`export default { agents: { codex: ${AGENT} } };`, "agents.codex has the name of a built-in one"],
])("the module `%s` is refused", async (source, message) => {
  await expect(openProject({ cwd: example({ "importer.mjs": source }) })).rejects.toThrow(message);
});

test("a missing module, an unknown check and bad options are refused", async () => {
  await expect(loadModules([join(scratch(), "gone.mjs")])).rejects.toThrow(/Cannot load the module .*gone\.mjs/);
  await openProject({ cwd: example() });
  expect(() => checkSchema.parse({ use: "max-word" })).toThrow("did you mean");
  expect(() => checkSchema.parse({ use: "max-words" })).toThrow("max-words needs");
});

test.each([
  ["() => { throw new Error('no such line'); }", "no such line"],
  ["() => new Promise(() => {})", "did not finish in 0.05 s"],
  ["() => ({ score: 7, feedback: '' })", "score: must be at most 1"],
])("a check that does %s fails the task, and is no fault", async (grade, why) => {
  await load(`{ checks: { mine: { grade: ${grade} } } }`);
  const { score, checks } = await gradeWork([{ use: "mine", timeout: 0.05 }, { answer: "yes" }], { answer: "yes" });
  expect([score, checks[0].crashed, checks[0].unrunnable]).toEqual([0, true, expect.stringContaining(why)]);
});

test("a module's provider gets its own key, for the models that it names", async () => {
  const acme = await mockProvider();
  const keyEnvs = { ACME_KEY: "authorization" };
  await load(
    `{ providers: { acme: { api: "openai-chat", models: /^acme-/, ...${JSON.stringify({ url: acme.url, keyEnvs })} } } }`,
  );
  const { open, provider } = await gatewayTo(undefined, { env: { ACME_KEY: "acme-key-0123" } });
  await (await open({ models: [{ model: "acme-1" }] })).call("chat", { model: "acme-1" });
  expect([acme.requests.map(({ key }) => key), provider.requests]).toEqual([["acme-key-0123"], []]);
});
