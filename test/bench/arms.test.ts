import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { XMLParser, XMLValidator } from "fast-xml-parser";
import { describe, expect, test } from "vitest";
import { partsOf, withoutParts } from "../../src/bench/ablate.ts";
import { planArms } from "../../src/bench/arms.ts";
import { benchJunit, benchMarkdown } from "../../src/bench/report/text.ts";
import { readIncumbent } from "../../src/store/incumbent.ts";
import { loadProject } from "../../src/store/project.ts";
import { projectFiles } from "../support/project.ts";
import { commit, git, scratch, testHost, writeFiles } from "../support/scratch.ts";
import { analysed } from "./measured.ts";

async function armsIn(home, choice) {
  const project = await loadProject(home);
  return planArms(choice, { project, host: testHost(), incumbent: await readIncumbent(project), cwd: home });
}

describe("arms", () => {
  const arms = {
    big: { agent: { model: "script-2" } },
    cli: { targets: "none", agent: { kind: "claude-code", model: "m-1", plugins: ["vendor/p"] } },
    slip: { agent: { modle: "x" } },
  };
  const home = () => scratch(projectFiles({ config: { arms }, train: 0, holdout: 1 }));

  test.each([
    [{}, "none incumbent"],
    [{ against: "incumbent" }, "incumbent incumbent"],
    [{ overlay: ["overlays/good"] }, "incumbent good"],
    [{ arm: ["big", "useless"] }, "incumbent big useless"],
    [{ arm: ["none", "incumbent", "notes"] }, "none incumbent notes"],
    [{ against: "none", arm: ["big"], reference: "overlays/good" }, "none big good"],
  ])("%o gives %s, the baseline first", async (choice, names) => {
    expect((await armsIn(home(), choice)).map(({ name }) => name).join(" ")).toBe(names);
  });

  test("an arm may change the model, bring another agent with a plugin, or take notes first", async () => {
    const folder = home();
    const [base, big, cli, notes] = await armsIn(folder, { arm: ["big", "cli", "notes"] });
    expect(big).toMatchObject({ targets: base.targets, agent: { ...base.agent, model: "script-2" } });
    expect(cli.agent).toEqual({ kind: "claude-code", model: "m-1", plugins: [join(folder, "vendor/p")] });
    expect([cli.targets, notes.targets, notes.agent.steps.length]).toEqual([{}, {}, 2]);
  });

  test.each([
    [{ arm: ["bgi"] }, "is no arm, git ref or overlay folder"],
    [{ arm: ["slip"] }, 'arms.slip.agent: unknown key "modle"'],
    [{ overlay: ["nowhere"] }, "no such folder"],
    [{ overlay: ["corpora"] }, "is not a target"],
  ])("%o is refused", async (choice, message) => {
    await expect(armsIn(home(), choice)).rejects.toThrow(message);
  });

  test("a ref's targets are those of its checkout: through links, with its line ends, in a subfolder", async () => {
    const files = {
      ...projectFiles({ config: { targets: ["AGENTS.md", "CLAUDE.md", ".claude/skills/**"] } }),
      "AGENTS.md": "# Règles\r\n",
      "kept/a/SKILL.md": "a",
      ".claude/other": "",
    };
    const root = scratch({ ".gitattributes": "AGENTS.md text eol=crlf" });
    const folder = join(root, "app");
    writeFiles(folder, files);
    symlinkSync("AGENTS.md", join(folder, "CLAUDE.md"));
    symlinkSync("../kept/", join(folder, ".claude/skills"));
    git(root, "init", "-q");
    commit(root);
    const [head, tree] = await armsIn(folder, { against: "HEAD" });
    expect(Object.keys(head.targets)).toContain(".claude/skills/a/SKILL.md");
    expect(head.targets).toEqual(tree.targets);
  });

  test("a base branch is found under origin/, and three dots give the commit where HEAD left it", async () => {
    const folder = home();
    git(folder, "init", "-q");
    commit(folder);
    commit(folder, { "AGENTS.md": "later" });
    git(folder, "update-ref", "refs/remotes/origin/trunk", "HEAD");
    git(folder, "checkout", "-q", "HEAD~");
    const textAt = async (against) => (await armsIn(folder, { against }))[0].targets["AGENTS.md"];
    expect([await textAt("trunk"), await textAt("trunk...")]).toEqual(["later", "# Rules\n"]);
  });
});

describe("the parts of an ablation", () => {
  const rules =
    "\uFEFF# Rules\r\n\r\n## Test\r\n```sh\r\n# no heading\r\n```\r\n## Style\r\nShort.\r\n## Style\r\nPlain.";
  const skill = "---\n# no heading\nname: a\n---\n# Use\nSo.\n";
  const targets = {
    "AGENTS.md": rules,
    "CLAUDE.md": rules,
    "skills/a/SKILL.md": skill,
    "skills/a/more.md": "x",
    "notes.txt": "# y\nz",
  };
  const incumbent = { targets, mirrors: [["AGENTS.md", "CLAUDE.md"]] };
  const namesOf = (by) => partsOf(incumbent, by).map(({ name }) => name);

  test("are skills, sections and whole files, each once", () => {
    expect(namesOf()).toEqual(["AGENTS.md#Test", "AGENTS.md#Style", "AGENTS.md#Style (line 9)", "a", "notes.txt"]);
    expect(namesOf("skill")).toEqual(["a"]);
    expect(namesOf("section")).toContain("skills/a/SKILL.md#Use");
  });

  test("go from every mirror, and leave all other bytes", () => {
    const [first, , third, ...files] = partsOf(incumbent);
    const rest = "\uFEFF# Rules\r\n\r\n## Style\r\nShort.\r\n";
    expect(withoutParts(targets, [first, third, ...files])).toEqual({ "AGENTS.md": rest, "CLAUDE.md": rest });
  });
});

test("names stay text in Markdown and JUnit", () => {
  const name = '<img src=x>|[a](http://b) @team "&\u0001\n# c';
  const result = analysed({ base: () => ({}), [name]: () => ({ score: 0, skills: [{ name, after: 0 }] }) });
  expect(benchMarkdown(result)).not.toMatch(/[^\\]<img|[^\\]\[a|@team|http:\/\/|\n# c/);
  const xml = benchJunit(result);
  expect(XMLValidator.validate(xml)).toBe(true);
  expect(xml).not.toContain("\u0001");
  const { testsuite } = new XMLParser({ ignoreAttributes: false }).parse(xml).testsuites;
  expect(testsuite).toMatchObject({
    "@_name": expect.stringContaining('<img src=x>|[a](http://b) @team "&'),
    "@_failures": "1",
  });
});
