import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { project, projectAt, projectFiles, shell } from "../support/project.ts";
import { commit, scratch } from "../support/scratch.ts";

const HELD_OUT_TEST = "grep -q later code.txt\n";
const LONG = "the agent wrote this long and very particular line of code while it was working on one train task alone";
// As if it installed a later release of the project, and cloned it.
const SETUP = `mkdir -p deps/self/.git && echo later > deps/self/.git/HEAD && echo '${HELD_OUT_TEST.trim()}' > deps/self/later.sh && echo 'echo built' > deps/tool`;

/** A repository with one train task, and held-out ones that start from the commit that solved it. */
function mined(proposer, agent = `echo ${LONG} > work.txt`) {
  const home = scratch();
  const first = commit(home, { ".gitignore": "deps/\n", "code.txt": "start\n", "AGENTS.md": "Old.\n" });
  const second = commit(home, { "code.txt": "fixed\n" });
  commit(home, { "code.txt": "later\n" });
  const task = (id, split, ref, name, test, solved) => ({
    [`corpora/main/${id}/task.yaml`]: stringify({ prompt: `Do ${id}.`, split, ref, checks: [{ run: `sh ${name}` }] }),
    [`corpora/main/${id}/hidden/${name}`]: test,
    [`corpora/main/${id}/solution/code.txt`]: solved,
  });
  const config = { agent: shell(agent), proposer: shell(proposer), environment: { setup: SETUP }, workers: 1 };
  const made = projectAt(home);
  made.write({ ...projectFiles({ config, train: 0, holdout: 0 }) });
  made.write(task("fix", "train", first, "test.sh", "grep -q fixed code.txt\n", "fixed\n"));
  for (let at = 0; at < 6; at++) made.write(task(`h${at}`, "holdout", second, "later.sh", HELD_OUT_TEST, "later\n"));
  return made;
}

test("a proposer runs the failing test and the solution in a copy that holds no held-out answer", async () => {
  const { json, read, readJson } = mined(`
    echo "I've finished the edit. Here is the proposal:"; echo "**Title:** Be careful"; echo Why:
    sh deps/tool; cat AGENTS.md; git log --oneline | wc -l; grep -rl later . /evidence
    git apply /evidence/trials/01-fix/tests.diff; sh test.sh || echo fails
    git apply /evidence/trials/01-fix/solution.diff; sh test.sh && echo passes
    grep -h '^## ' /evidence/failing.md; ls /evidence/edits/*/
    echo "Be careful." >> AGENTS.md; echo "Fixes: fix"`);
  await json("--generations", "2");
  const { title, rationale, screening } = readJson("generations/0001/generation.json").edit;
  expect([title, screening.claims]).toEqual(["Be careful", ["fix"]]);
  expect(rationale).toMatch(/^built\n# Rules\n1\nfails\npasses\n## fix: failed \d of \d trials?$/);
  expect(readJson("generations/0001/edit.json").overlay).toEqual({ "AGENTS.md": "# Rules\nBe careful.\n" });
  expect(read("generations/0002/proposal.md")).toContain("patch.diff\ntask.md\ntranscript.jsonl");
  expect(read("generations/0002/bundle/index.md")).toContain("- edits/0001-fix: score 0");
});

test("an edit may not copy an agent's work", async () => {
  const { json } = mined("tail -n 1 /evidence/trials/01-fix/patch.diff >> AGENTS.md");
  expect((await json()).generations[0].reasons[0]).toMatch(/copies a long run of text/);
});

test("a task that is reported as unfair is left out, if the proposer has seen it fail", async () => {
  const proposer = shell('echo "Unfair: train-0: It needs a secret name."; echo "Unfair: holdout-0: So does this."');
  const { json } = project({ train: 1, config: { proposer } });
  const { generations } = await json("--generations", "2");
  expect(generations).toMatchObject([{ reasons: ["The proposer made no edit, and reported train-0 as unfair."] }]);
  expect((await json("status")).unfair).toEqual([{ task: "train-0", reason: "It needs a secret name." }]);
});

test("tasks whose transcripts were pruned run again for the bundle", async () => {
  const { home, json } = project({ config: { proposer: shell("true") } });
  await json();
  rmSync(join(home, "evidence/artifacts"), { recursive: true });
  await json();
  expect(readdirSync(join(home, "generations/0002/bundle/trials")).length).toBeGreaterThanOrEqual(3);
});
