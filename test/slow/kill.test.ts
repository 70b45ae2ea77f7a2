import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/domain/random.ts";
import { LEARNER, OBEDIENT, project, projectAt, shell, treeOf } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

const KILLS = 100;
const MARK = `marker-${process.pid}`;

test("a run killed at 100 random moments loses nothing and repeats nothing", { timeout: 3_000_000 }, async () => {
  const random = seededRandom(4);
  for (let kills = 0; kills < KILLS; ) {
    const { home, evolve, json, trials, read } = project({
      words: ["alpha", "beta"],
      train: 4,
      config: { agent: shell(`${OBEDIENT} # ${MARK}`), proposer: shell(LEARNER), budget: { trials: 5000 } },
    });
    const stored = () => (existsSync(join(home, "evidence/trials")) ? trials() : []);
    const finished = () =>
      existsSync(join(home, "evidence/runs/run/log.jsonl")) &&
      read("evidence/runs/run/log.jsonl").includes("finishedAt");
    let before = [];
    while (!finished()) {
      const run = evolve("--generations", "2");
      // Counted in finished trials and then in time, so that kills fall everywhere and the run gets on, on any machine.
      const [wanted, pause] = [Math.floor(random() * 5), random() * 250];
      let said = "";
      const due = new Promise((resolve) => {
        run.stderr.on("data", (chunk) => {
          said += chunk;
          if (said.split("scored").length > wanted) resolve(sleep(pause));
        });
      });
      await Promise.race([due, run]);
      if (kills < KILLS) run.kill("SIGKILL");
      const { signal, exitCode, stderr } = await run;
      if (signal) kills++;
      else expect(exitCode, stderr).toBe(0);

      const now = stored();
      expect(now).toEqual(expect.arrayContaining(before));
      expect(new Set(now.map(({ id }) => id)).size).toBe(now.length);
      before = now;
    }

    const scored = stored().filter(({ outcome }) => outcome.kind === "scored");
    // Each generation has one proposal, and uses every train trial that was paid for.
    const used = ["0001", "0002"].flatMap((id) => {
      const { train, edit } = JSON.parse(read(`generations/${id}/generation.json`));
      return [...train.scores, edit, ...edit.screening.scores];
    });
    expect(scored.filter(({ split }) => split === "train")).toHaveLength(used.length);
    expect(readdirSync(join(home, "generations"))).toEqual([".gitignore", "0001", "0002", "index.html"]);
    expect((await json("status")).run.spent.trials).toBeGreaterThanOrEqual(stored().length);
    await json("apply", "generations/0002/promotion.json");
    expect(read("AGENTS.md").split("\n").sort()).toEqual(["", "# Rules", "alpha", "beta"]);
    expect(readdirSync(join(evolve.env.HOME, ".cache/evolve/scratch"))).toEqual([]);
    expect((await execa("grep", ["-ls", MARK.replace("m", "[m]"), ...commandLines()], { reject: false })).stdout).toBe(
      "",
    );
  }
});

const commandLines = () =>
  readdirSync("/proc")
    .filter(Number)
    .map((pid) => `/proc/${pid}/cmdline`);

test("an apply or a rollback killed at any step is whole or undone at the next start", async () => {
  const measured = project({
    files: {
      "skills/old/notes.md": "Old.\n",
      "overlays/good/skills/old/notes.md.removed": "",
      "overlays/good/skills/new/notes.md": "New.\n",
    },
  });
  await measured.json("--overlay", "overlays/good");
  // Updating the page would add steps that touch no target.
  rmSync(join(measured.home, "generations/0001/report.html"));
  const targetsIn = (home) => Object.entries(treeOf(home)).filter(([path]) => !/^(evidence|generations)\//.test(path));
  const before = targetsIn(measured.home);
  const unapplied = scratch();
  cpSync(measured.home, unapplied, { recursive: true });
  const APPLY = ["apply", "generations/0001/promotion.json"];
  await measured.json(...APPLY);
  const after = targetsIn(measured.home);

  for (const [from, command, goal] of [
    [unapplied, APPLY, after],
    [measured.home, ["rollback"], before],
  ]) {
    let torn = 0;
    for (let step = 1; ; step++) {
      const home = scratch();
      cpSync(from, home, { recursive: true });
      const env = {
        KILL_AT: `${step}`,
        NODE_OPTIONS: `--import=${join(import.meta.dirname, "../support/kill-at.mjs")}`,
      };
      const { signal } = await projectAt(home, env).evolve(...command);
      const whole = () => [before, after].some((state) => JSON.stringify(state) === JSON.stringify(targetsIn(home)));
      if (!whole()) torn++;

      const { json } = projectAt(home);
      const { applied } = await json("status");
      expect(targetsIn(home), `step ${step}`).toEqual(applied ? after : before);
      if (Boolean(applied) !== (goal === after)) await json(...command);
      expect(targetsIn(home)).toEqual(goal);
      if (!signal) break;
    }
    expect(torn).toBeGreaterThan(3);
  }
});
