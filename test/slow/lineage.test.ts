import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, shell } from "../support/project.ts";

const RECORD = "generations/0001/promotion.json";
const rewrite = ({ read, write }, path, from, to) => write({ [path]: read(path).replace(from, to) });

/** Leaves the last run as a kill just before its end would. */
const reopenRun = (home) => rewrite(home, "evidence/runs/run/log.jsonl", /"finishedAt":"[^"]+"/, "");

test("a test that builds on a declined promotion is not resumed", async () => {
  const home = project({ words: ["alpha", "beta"], train: 4 });
  await home.json();
  const spent = home.trials().length;
  // Enough for the evidence and the proposal of a second generation, but not for its verdict.
  rewrite(home, "evolve.yaml", /$/, "budget: { trials: 12 }\n");
  await home.json("--generations", "3");
  expect(home.readJson("generations/0002/promotion.json")).toMatchObject({
    ancestors: [{ generation: "0001" }],
    verdict: { closed: false },
  });
  expect(home.trials().length).toBeGreaterThan(spent);

  await home.json("dismiss");
  expect((await home.json("status")).unfinished).toEqual([]);
  const run = await home.json("--apply");
  expect([run.generations[0].id, run.applied, home.read("AGENTS.md")]).toEqual(["0003", [], "# Rules\n"]);
});

test("a promotion that apply refuses holds up no scheduled run, and can be measured again", async () => {
  const home = project();
  await home.json();
  rewrite(home, "evolve.yaml", "proposer-1", "proposer-2");
  expect((await home.evolve("apply", RECORD)).exitCode).toBe(1);
  expect(await home.json("--scheduled", "--apply")).toMatchObject({ applied: ["0002"] });
});

test("a declined promotion that is offered by hand is applied without a new trial", async () => {
  const home = project();
  await home.json("--overlay", "overlays/good", "--apply");
  await home.json("rollback");
  const again = await home.json("--overlay", "overlays/good", "--apply");
  expect(again).toMatchObject({ applied: ["0001"], spent: { trials: 0 } });

  reopenRun(home);
  expect(await home.json("--overlay", "overlays/good", "--apply")).toMatchObject({ generations: [{ id: "0002" }] });
});

test("an interrupted run gives no old verdict for an overlay that was edited since", async () => {
  const home = project();
  await home.json("--overlay", "overlays/good");
  reopenRun(home);
  home.write({ "overlays/good/AGENTS.md": "# Rules\nBe brief.\n" });
  const { generations } = await home.json("--overlay", "overlays/good");
  expect(generations).toMatchObject([{ id: "0002", decision: "keep_incumbent" }]);
});

test("a run whose apply failed comes back to that apply, and proposes nothing anew", async () => {
  const proposer = shell("echo alpha >> AGENTS.md; mkdir -p skills/new; echo Hi > skills/new/notes.md; echo Teach");
  const home = project({ config: { proposer }, files: { skills: "A file where a folder must go." } });
  expect((await home.evolve("--apply")).exitCode).toBe(3);
  expect([home.read("AGENTS.md"), (await home.evolve("status")).exitCode]).toEqual(["# Rules\n", 0]);
  const count = home.trials().length;

  rmSync(join(home.home, "skills"));
  expect(await home.json("--scheduled", "--apply")).toMatchObject({ applied: ["0001"] });
  expect([home.trials().length, existsSync(join(home.home, "skills/new/notes.md"))]).toEqual([count, true]);
});

test("a refused --apply still reports its generations", async () => {
  const home = project();
  await home.json("--overlay", "overlays/good");
  reopenRun(home);
  home.write({ "generations/0001/trials.jsonl": "" });
  const { exitCode, stdout } = await home.evolve("--overlay", "overlays/good", "--apply", "--json");
  expect([exitCode, JSON.parse(stdout)]).toMatchObject([
    1,
    { generations: [{ decision: "promote" }], applied: [], refused: { code: "trials-changed" } },
  ]);
});

test("a record that takes back a part of its unapplied ancestor applies", async () => {
  const agent = shell(
    'read -r word; grep -q "^$word" AGENTS.md && { [ $word = alpha ] || [ ! -e skills ]; } && touch done; true',
  );
  const home = project({
    words: ["alpha", "beta"],
    config: { agent, proposer: shell("rm skills/a/harm.md; echo Remove") },
    files: { "overlays/good/skills/a/harm.md": "Harm.\n" },
  });
  const run = await home.json("--overlay", "overlays/good", "--generations", "2", "--apply");
  expect([run.applied, home.read("AGENTS.md")]).toEqual([["0001", "0002"], "# Rules\nalpha\nbeta\n"]);
});

test("a target with an example key can be evolved, and notes in plain text reach the proposer", async () => {
  const rules = "# Rules\nKeys look like AKIAIOSFODNN7EXAMPLE.\n";
  const home = project({ files: { "AGENTS.md": rules, "evidence/learnings.jsonl": 'Typed by hand\n{"note":"x"}\n' } });
  await home.json("--apply");
  expect(home.read("AGENTS.md")).toBe(`${rules}alpha\n`);
  expect(home.read("generations/0001/bundle/learnings.jsonl")).toBe('"Typed by hand"\n{"note":"x"}\n');
});
