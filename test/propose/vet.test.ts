import fc from "fast-check";
import { expect, test } from "vitest";
import { configSchema } from "../../src/domain/config.ts";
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
