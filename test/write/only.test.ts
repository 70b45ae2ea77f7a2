import { expect, test } from "vitest";
import { stringify } from "yaml";
import { comparableTasks, laidTargets } from "../../src/domain/skill-scope.ts";
import { checkReach } from "../../src/loop/checkups.ts";
import { scopeOf } from "../../src/store/skill-scope.ts";
import { project, shell } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

const skill = (name, description = `Use for ${name}.`, more = "") =>
  `---\nname: ${name}\ndescription: ${description}\n${more}---\n# About ${name}\n`;
const skillsAt = (...folders) =>
  Object.fromEntries(folders.map((at) => [`${at}/SKILL.md`, skill(at.split("/").at(-1))]));

test.each([
  ["a collection's skill comes alone", {}, ["skills/a", "skills/b"], ["skills/a"]],
  [
    "the repository's own skills come together",
    {},
    [".claude/skills/a", ".claude/skills/b", "docs/c"],
    [".claude/skills/a", ".claude/skills/b"],
  ],
  [
    "a plugin comes whole",
    { "one/.claude-plugin/plugin.json": "{}", "two/plugin.json": "{}" },
    ["one/skills/a", "one/skills/b", "two/skills/c", ".claude/skills/d"],
    ["one/skills/a", "one/skills/b"],
  ],
  [
    "a marketplace says what a plugin holds",
    {
      ".claude-plugin/marketplace.json": JSON.stringify({
        plugins: [
          { source: "./", skills: ["./skills/a", "./skills/b/"] },
          { source: "./", skills: ["./skills/c"] },
          { source: { source: "github", repo: "far/away" } },
        ],
      }),
    },
    ["skills/a", "skills/b", "skills/c", "skills/ab"],
    ["skills/a", "skills/b"],
  ],
])("%s", (_name, files, folders, laid) => {
  const targets = { ...skillsAt(...folders), "AGENTS.md": "Rules" };
  const scope = scopeOf(scratch({ ...files, ...targets }), targets, "a");
  expect(laidTargets(targets, scope)).toEqual({ ...skillsAt(...laid), "AGENTS.md": "Rules" });
});

test("a task that only tests loading cannot compare an arm that has the skill with one that lacks it", () => {
  const [work, loads, other] = [
    [{ skill: "a" }, { file: "done" }],
    [{ skill: "a" }, { rule: true }],
    [{ skill: "b" }],
  ].map((checks) => ({ checks }));
  const [both, one] = [skillsAt("skills/a", "skills/b"), skillsAt("skills/b")].map((targets) => ({ targets }));
  expect(comparableTasks([work, loads, other], [one, both])).toEqual([work, other]);
  expect(comparableTasks([work, loads, other], [both, both])).toEqual([work, loads, other]);
  expect(comparableTasks([loads], [one, both])).toEqual([loads]);
});

/** Its prompt is a skill and a word, which that skill must hold. It fails if it finds a skill of the other plugin. */
const AGENT = `read -r skill word; test "$(ls skills)" = "$skill" && grep -q "^$word" skills/$skill/SKILL.md && touch done; true`;
const LEARNER = `set -- $(sed -n 3p /evidence/trials/01-*/task.md); echo "$2" >> skills/$1/SKILL.md; echo "Teach $1 $2"`;

/** Two skills, each of which knows all but one of the words of its tasks. */
function twoSkills({ proposer = LEARNER, train = 2, known = [] } = {}) {
  const words = ["alpha", ...known];
  const tasks = ["pdf", "xlsx"].flatMap((name) =>
    Object.entries({ train, holdout: 8 }).flatMap(([split, count]) =>
      Array.from({ length: count }, (_, at) => [
        `corpora/main/${name}-${split}-${at}/task.yaml`,
        stringify({ prompt: `${name} ${words[at % words.length]}\n`, split, skill: name, checks: [{ file: "done" }] }),
      ]),
    ),
  );
  const skills = ["pdf", "xlsx"].map((name) => [`skills/${name}/SKILL.md`, `${skill(name)}${known.join("\n")}\n`]);
  const config = { agent: shell(AGENT), proposer: shell(proposer, "proposer-1") };
  return project({ train: 0, holdout: 0, config, files: Object.fromEntries([...tasks, ...skills]) });
}

test("each skill is evolved on its own tasks without the other, and apply takes both records", async () => {
  const { json, read, trials, evolve } = twoSkills();
  const pdf = await json("--only", "pdf");
  expect(pdf.generations).toMatchObject([{ decision: "promote", flags: [expect.stringContaining("skills/xlsx")] }]);
  expect(trials().filter(({ task }) => task.startsWith("xlsx"))).toEqual([]);
  const xlsx = await json("--only", "xlsx");
  expect(xlsx.promotions.map(({ id }) => id)).toEqual(["0002"]);

  expect((await json("apply", "1")).changedSince).toEqual([]);
  expect((await json("apply", "2")).changedSince).toEqual(["skills/pdf/SKILL.md"]);
  for (const name of ["pdf", "xlsx"]) expect(read(`skills/${name}/SKILL.md`)).toContain("\nalpha\n");
  expect(await json("recheck")).toMatchObject({ finding: "holds", generations: ["0002"], tasks: 8 });
  expect((await evolve("--only", "pfd")).stderr).toMatch(/No skill among the targets is called "pfd".*pdf, xlsx/s);
});

test("what is staged for one skill stays apart, and outlives a change of a skill that is not laid", async () => {
  const known = Array.from({ length: 11 }, (_, at) => `known${at}`);
  const { json, write, read } = twoSkills({ train: 12, known });
  const titles = ({ staged }) => staged.map(({ title }) => title);
  expect(titles(await json("--scheduled", "--only", "pdf"))).toEqual(["Teach pdf alpha"]);
  expect(titles(await json("--scheduled", "--only", "xlsx"))).toEqual(["Teach xlsx alpha"]);
  expect(read("generations/0002/bundle/notebook.md")).not.toContain("pdf");
  expect((await json("status")).staged.map(({ only }) => only)).toEqual(["pdf", "xlsx"]);
  await json("drop", "2");
  expect(titles(await json("status"))).toEqual(["Teach pdf alpha"]);

  write({ "skills/xlsx/SKILL.md": skill("xlsx", "Rewritten.") });
  const again = await json("--scheduled", "--only", "pdf");
  expect([again.spent.trials, titles(again)]).toEqual([0, ["Teach pdf alpha"]]);
});

test("neither a proposer nor an overlay may change another target, and a bench's baseline lacks the skill alone", async () => {
  const { json, evolve, write } = twoSkills({ proposer: "echo more >> skills/xlsx/SKILL.md; echo Stray" });
  const { generations } = await json("--only", "pdf");
  expect(generations[0].edit.setback).toContain("skills/xlsx/SKILL.md is not a target");
  expect((await evolve("--only", "pdf", "--overlay", "overlays/good")).stderr).toContain("AGENTS.md is not a target");

  write({ "skills/pdf/SKILL.md": `${skill("pdf")}alpha\n` });
  const { arms, tasks } = await json("bench", "--only", "pdf", "--runs", "1");
  expect(arms.map(({ skills }) => skills)).toEqual([[], ["pdf"]]);
  expect(arms[1].diff).not.toContain("AGENTS.md");
  expect(tasks.map(({ id }) => id.split("-")[0])).toEqual(Array(10).fill("pdf"));
});

test("skills that a full listing leaves out are not blamed for their front matter", () => {
  const names = Array.from({ length: 33 }, (_, at) => `skill-${at}`);
  const targets = Object.fromEntries(names.map((name) => [`skills/${name}/SKILL.md`, skill(name, "word ".repeat(60))]));
  const exposure = Object.fromEntries(names.slice(0, 20).map((name) => [`skills/${name}/SKILL.md`, "description"]));
  const full = checkReach({ targets, mirrors: [] }, exposure);
  expect(full).toMatchObject({ status: "warn", message: expect.stringContaining("listing of skills overflows") });
  expect(full.fix).toContain("--only");
  expect(full.fix).not.toContain("front matter");

  targets["skills/off/SKILL.md"] = skill("off", "Hidden.", "disable-model-invocation: true\n");
  const mixed = checkReach({ targets, mirrors: [] }, exposure);
  expect(mixed.message).toContain("shown nothing of skills/off/SKILL.md.");
  expect(mixed.fix).toContain("front matter");
});
