import { appendFileSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliIn } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { akmTask, importing } from "./project.ts";

test("importing again changes nothing, and an edited task is replaced only by force", async () => {
  const { home, source, corpus } = await importing({ "a/task.yaml": akmTask("d/a", "akm_keywords: x") });
  const evolve = cliIn(home);
  const first = await evolve("corpus", "import", source);
  expect(first.stdout).toContain("1 added");
  expect(first.stdout).toContain("`akm_keywords` is left out. (d/a)");
  expect(JSON.parse((await evolve("corpus", "import", source, "--json")).stdout).tasks[0].status).toBe("unchanged");

  const file = join(corpus, "d/a/task.yaml");
  appendFileSync(file, "critical: true\n");
  expect(await evolve("corpus", "import", source)).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("--force"),
  });
  expect(readFileSync(file, "utf8")).toContain("critical");
  expect((await evolve("corpus", "import", source, "--force")).exitCode).toBe(0);
  expect(readFileSync(file, "utf8")).not.toContain("critical");
});

test.each(["../out", "/abs", "a/../../out", ".hidden", "good/inner", "good"])("the id %s is skipped", async (id) => {
  const { run, home, corpus } = await importing({ "a/task.yaml": akmTask("good"), "b/task.yaml": akmTask(id) });
  const { loaded, skipped } = await run();
  expect(loaded.map((task) => task.id)).toEqual(["good"]);
  expect(skipped).toEqual([{ source: expect.stringContaining("b/task.yaml"), reason: expect.stringContaining(id) }]);
  expect([readdirSync(join(home, "corpora")), readdirSync(corpus)]).toEqual([["main"], ["good"]]);
});

test("force does not replace a folder of tasks with one task", async () => {
  const { run } = await importing({ "a/task.yaml": akmTask("group/a"), "b/task.yaml": akmTask("group") });
  expect((await run("", { force: true })).loaded.map(({ id }) => id)).toEqual(["group/a"]);
});

test("a source cannot bring in files from outside itself, by path or by link", async () => {
  const outside = scratch({ secret: "s" });
  const evals = [join(outside, "secret"), "../task/task.yaml", "link/secret"].map((path, id) => ({
    id,
    prompt: "p",
    expected_output: "e",
    files: [path],
  }));
  const { run, source } = await importing({
    "skill/evals/evals.json": JSON.stringify({ evals }),
    "task/task.yaml": akmTask("a"),
  });
  symlinkSync(outside, join(source, "skill/link"));
  symlinkSync(outside, join(source, "task/workspace"));
  const error = await run().catch((thrown) => thrown);
  expect(error.message.match(/leads out of/g)).toHaveLength(4);
});

test("nothing is written through a link that the source holds", async () => {
  const outside = scratch();
  const { run, source } = await importing({
    "test-repo/a": "",
    "F1/expected.json": '{"verification_commands":[{"cmd":"true"}]}',
    "F1/task.txt": "p",
    "F1/setup.sh": "planted",
  });
  symlinkSync(join(outside, "victim"), join(source, "test-repo/.setup.sh"));
  await run();
  expect(readdirSync(outside)).toEqual([]);
});

test("a bad entry is named by file and line, and costs only itself", async () => {
  const tasks =
    "tasks:\n  - { id: a, prompt: p, success_criteria: { regex_in_any: x } }\n  - id: b\n    success_criteria: {}\n";
  const { loaded, skipped } = await (await importing({ "ab-trackb.yaml": tasks })).run();
  expect(loaded).toHaveLength(1);
  expect(skipped[0].reason).toMatch(/ab-trackb\.yaml:3: prompt: is missing/);
});

test("an unknown source or format is refused with the list of formats", async () => {
  const { run } = await importing({ "notes.json": "{}" });
  await expect(run()).rejects.toMatchObject({ code: "unknown-format", hint: expect.stringContaining("harbor") });
  await expect(run("", { format: "harbour" })).rejects.toThrow('did you mean "harbor"');
  await expect(run("notes.json", { format: "skill-creator" })).rejects.toThrow("It has no `prompt`");
  await expect(run("gone")).rejects.toThrow("does not exist");
});
