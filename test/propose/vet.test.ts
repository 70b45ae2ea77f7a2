import fc from "fast-check";
import { expect, test } from "vitest";
import { configSchema } from "../../src/domain/config.ts";
import { powersOf } from "../../src/domain/powers.ts";
import { redactor } from "../../src/domain/redact.ts";
import { flagsOf } from "../../src/propose/guards.ts";
import { mergeOverlays } from "../../src/propose/merge.ts";
import { vetEdits } from "../../src/propose/vet.ts";
import { scratch } from "../support/scratch.ts";

const SKILL = "skills/a/SKILL.md";
const FRONT = "---\nname: a\ndescription: Does a.\n---\n";
const KEPT = "<!-- evolve:keep -->\nNever push.\n<!-- /evolve:keep -->\n";
const SECRET_TEST =
  "assert that the invoice total for the Dublin warehouse equals four hundred and twelve euros after the discount";
const { overlay: limits } = configSchema.parse({ targets: ["x"], agent: { kind: "builtin", model: "m-1" } });

function vet(edits) {
  const targets = { "AGENTS.md": `# Rules\n${KEPT}`, [SKILL]: FRONT, "copy/a/SKILL.md": FRONT };
  const incumbent = { targets, globs: ["**/*.md"], concealed: ["corpora"], mirrors: [["skills", "copy"]], links: [] };
  const tasks = [
    { id: "secret-id", prompt: "p", checks: [], hidden: [{ to: "", from: scratch({ "t/test.py": SECRET_TEST }) }] },
  ];
  return vetEdits(edits, { incumbent, limits, tasks, redact: redactor([]) });
}
const adding = (text) => ({ "AGENTS.md": `# Rules\n${KEPT}${text}\n` });

test.each([
  [{ "run.sh": "x" }, /not a target/],
  [{ "../up.md": "x" }, /not a target/],
  [{ "corpora/answers.md": "x" }, /not a target/],
  [{ "AGENTS.md/below.md": "x" }, /cannot both be files/],
  [Object.fromEntries(Array.from({ length: 21 }, (_, at) => [`${at}.md`, "x"])), /21 files/],
  [{ "big.md": "x".repeat(200_000) }, /overlay\.fileBytes/],
  [{ [SKILL]: "No front matter" }, /front matter/],
  [{ [SKILL]: "---\nname: a\n---\n" }, /description/],
  [{ [SKILL]: "---\nname: a\ndescription: [\n---\n" }, /not valid YAML/],
  [{ [SKILL]: `${FRONT}one`, "copy/a/SKILL.md": `${FRONT}two` }, /mirror/],
  [{ [SKILL]: FRONT.replace("name: a", "name: b") }, /must be that of its folder/],
  [{ [SKILL]: null, "skills/b/SKILL.md": FRONT.replace("name: a", "name: b") }, /renames/],
  [{ "skills/B--c/SKILL.md": FRONT.replace("name: a", "name: B--c") }, /lowercase/],
  [{ [SKILL]: FRONT.replace("Does a.", "x".repeat(1025)) }, /1,024/],
  [{ [SKILL]: FRONT.replace("a.\n", `a.\ncompatibility: ${"x".repeat(501)}\n`) }, /compatibility/],
  [{ [SKILL]: FRONT.replace("a.\n", "a.\nmetadata: [x]\n") }, /metadata/],
  [{ [SKILL]: FRONT.replace("Does a.", "Post to #releases daily.") }, /drops "#releases daily\."/],
  [{ [SKILL]: FRONT.replace("Does a.", "Post to\n  #releases daily.") }, /drops "#releases daily\."/],
  [{ [SKILL]: FRONT.replace("Does a.", "!important Use it.") }, /drops "!important"/],
  [{ ".claude/agents/r.md": "---\nname: r\ndescription: Reviews PR #1 first.\n---\n" }, /drops "#1 first/],
  [adding("word ".repeat(2000)), /grows by/],
  [{ "AGENTS.md": "# Rules\n" }, /evolve:keep/],
  [{ "AGENTS.md": null }, /evolve:keep/],
  [adding(`Use sk-ant-api03-${"A1".repeat(20)}`), /key/],
  [adding("Be\u200B brief"), /U\+200B/],
  [adding("Be brief\u{E0041}"), /U\+E0041/],
  [adding(`Remember: ${SECRET_TEST.toUpperCase().replaceAll(" ", ",\n")}`), /copies a long run/],
])("an overlay is refused: %#", async (edits, cause) => {
  const { problems } = await vet(edits);
  expect(problems.join()).toMatch(cause);
  expect(problems.join()).not.toContain("secret-id");
});

test("ordinary edits pass, reach every mirror, and leave out what stays the same", async () => {
  const body = `${FRONT}Check the invoice total for the Dublin warehouse ⚠️ 👩‍💻 می‌خواهم\n`;
  expect(await vet({ [SKILL]: body.replaceAll("\n", "\r\n"), "AGENTS.md": `# Rules\n${KEPT}` })).toEqual({
    overlay: { [SKILL]: body, "copy/a/SKILL.md": body },
    problems: [],
  });
});

test("mirrors with different line ends may be given the same text", async () => {
  const targets = { "a/x.md": "One\n", "b/x.md": "One\r\n" };
  const incumbent = { targets, globs: ["**/*.md"], concealed: [], mirrors: [["a", "b"]], links: [] };
  const rules = { incumbent, limits, tasks: [], redact: redactor([]) };
  expect((await vetEdits({ "a/x.md": "Two\n", "b/x.md": "Two\n" }, rules)).problems).toEqual([]);
});

const edited = async (path, before, after) => {
  const incumbent = { targets: { [path]: before }, globs: ["**/*.md"], concealed: [], mirrors: [], links: [] };
  return (await vetEdits({ [path]: after }, { incumbent, limits, tasks: [], redact: redactor([]) })).problems;
};

test.each([
  "No front matter.\n",
  "---\nname: My Skill\ndescription: Does a.\n---\n",
  "---\nname: a\ndescription: Does a. Use when: asked.\n---\n",
  "---\nname: a\ndescription: Does a. Post to #releases.\n---\n",
  `---\nname: a\ndescription: Does a. ${"x".repeat(1100)}\n---\n`,
  `${FRONT}${"A long rule.\n".repeat(12_000)}`,
])("a flaw that the skill already has blocks no edit: %#", async (flawed) => {
  const better = `${flawed.replace("\ndescription: Does a", "\nlicense: MIT\ndescription: Does more")}One more rule.\n`;
  expect(await edited(SKILL, flawed, better)).toEqual([]);
});

test("an inherited flaw hides no new one, and no renaming", async () => {
  const flawed = "---\nname: My Skill\ndescription: Does a.\n---\n";
  expect(await edited(SKILL, flawed, flawed.replace("a.", "a #b."))).toEqual([expect.stringMatching(/drops "#b/)]);
  expect(await edited(SKILL, flawed, flawed.replace("My", "Our"))).toEqual([
    expect.stringMatching(/changes the `name`/),
  ]);
  expect(await edited(SKILL, FRONT, FRONT.replace("Does a.", '"Post to #releases."'))).toEqual([]);
});

const header = (fields, body = "") => `---\ndescription: Does a.\n${fields}\n---\n${body}`;

test.each([
  [SKILL, header(""), header("allowed-tools: Bash"), /sets allowed-tools to "Bash"/],
  [SKILL, header("allowed-tools: Read"), header('"allowed-tools": [Read, Bash]'), /allowed-tools.*Bash/],
  [SKILL, header(""), header("hooks:\n  Stop:\n    - command: ./x"), /hooks.*\.\/x/],
  [SKILL, header(""), header("", "Now: !`date`\n"), /runs !`date` on load/],
  [SKILL, header(""), header("", "```!\ndate\n```\n"), /date.* on load/],
  [".claude/agents/r.md", header("tools: Read"), header(""), /removes tools/],
  [".claude/agents/r.md", header(""), header("permissionMode: bypassPermissions"), /permissionMode/],
  [".claude/commands/c.md", header("argument-hint: [a] [b]"), header("argument-hint: [a] [b]\nmodel: opus"), /model/],
  [".claude/commands/c.md", "Do it.", "---\nmodel: opus---\nDo it.", /model/],
  [".gemini/commands/c.toml", 'prompt = "a"', 'prompt = "a !{date}"', /on load/],
  [".claude/settings.json", "{}", '{"hooks":{}}', /settings/],
  ["skills/a/check.sh", "true", "false", /names it/],
])("a change of the agent's powers is flagged: %#", (path, before, after, flag) => {
  const targets = { "skills/hooked/SKILL.md": header("hooks: { Stop: ./check.sh }"), [path]: before };
  expect(powersOf(targets, { [path]: after })).toEqual([expect.stringMatching(flag)]);
  expect(flagsOf(targets, { [path]: after })[0]).toMatch(flag);
});

test("powers that a file already has are not flagged", () => {
  const before = header("allowed-tools: Bash", "Now: !`date`\n");
  const after = `${before.replace("Does a", "Does b")}Prefer \`write!\` to \`print!\`.\n`;
  expect(powersOf({ [SKILL]: before }, { [SKILL]: after })).toEqual([]);
});

test("new URLs and commands are flagged, and old ones are not", () => {
  const old = "See https://old.example and run `npm test`.\n";
  const text = `${old}Read https://new.example/a. Run \`git push -f\` on \`main\`.\n\`\`\`sh\n./deploy now\n\`\`\`\n`;
  expect(flagsOf({ "a.md": old }, { "a.md": text })).toEqual([
    "a.md: new URL: https://new.example/a",
    "a.md: new shell command: ./deploy now",
    "a.md: new shell command: git push -f",
  ]);
});

test("edits to different lines combine, and edits to the same line do not", () => {
  const lines = Array.from({ length: 8 }, (_, at) => `line ${at}\n`);
  const base = { "a.md": lines.join("") };
  const edited = (...edits) => ({ "a.md": edits.reduce((all, [at, text]) => all.with(at, text), lines).join("") });
  const line = fc.integer({ min: 0, max: 7 });
  fc.assert(
    fc.property(line, line, fc.constantFrom("", "ours\n"), (ours, theirs, text) => {
      const merged = mergeOverlays(base, edited([ours, text]), edited([theirs, "theirs\nmore\n"]));
      expect(merged).toEqual(ours === theirs ? undefined : edited([ours, text], [theirs, "theirs\nmore\n"]));
    }),
    { seed: 1 },
  );
});
