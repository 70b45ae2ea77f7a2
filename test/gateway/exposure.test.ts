import { expect, test } from "vitest";
import { watchExposure } from "../../src/gateway/exposure.ts";
import { APIS, gatewayTo } from "../support/gateway.ts";

const DESCRIPTION = `Use when: a "release" is cut & tagged`;
const BODY = `# Releasing

Run \`make "all"\` in C:\\new\\tree before each café build.
\tNever push a tag from a dirty checkout.
Write the changelog first.
`;
const SKILL = `---\nname: release\ndescription: ${DESCRIPTION}\n---\n${BODY}`;
const PATH = ".claude/skills/release/SKILL.md";

async function exposureAfter(texts, targets = { [PATH]: SKILL }, api = "anthropic", script = undefined) {
  const session = await (await gatewayTo(script)).open({ targets });
  for (const text of texts) await session.call(api, { text });
  return (await session.close()).exposure;
}

const numbered = (text) => text.split("\n").map((line, at) => `${at + 1}\t${line}`);

test.each([
  ["whole", SKILL],
  ["without front matter", BODY],
  ["with line numbers", numbered(SKILL).join("\n")],
  ["with CRLF", SKILL.replaceAll("\n", "\r\n")],
  ["as JSON inside a tool's result", JSON.stringify({ output: SKILL }).replace("é", "\\u00e9")],
  ["cut short", BODY.slice(0, -20)],
])("text is found %s", async (_name, sent) => {
  expect(await exposureAfter([`<result>${sent}</result>`])).toEqual({ [PATH]: "text" });
});

test.each(Object.keys(APIS))("%s: a listed skill has shown only its description", async (api) => {
  const listed = `- release: ${DESCRIPTION.replace("&", "&amp;")}`;
  expect(await exposureAfter([listed], undefined, api)).toEqual({ [PATH]: "description" });
  expect(await exposureAfter([listed, BODY, listed], undefined, api)).toEqual({ [PATH]: "text" });
});

test("a target saved with a BOM, CRLF, a folded description and comments is found", async () => {
  const saved = `\uFEFF---\ndescription: >-\n  Cuts a\n  release\nname: x\n---\n<!-- ${"note ".repeat(9)}\n-->\nTag it.\n`;
  const targets = { [PATH]: saved.replaceAll("\n", "\r\n") };
  expect(await exposureAfter(["x: Cuts a release"], targets)).toEqual({ [PATH]: "description" });
  expect(await exposureAfter(["Tag it."], targets)).toEqual({ [PATH]: "text" });
});

test("a heading, or lines that another target also has, prove nothing; a mirror counts", async () => {
  const other = `${BODY}Deploy on Mondays only.\n`;
  const targets = { [PATH]: `${SKILL}Sign it.\n`, mirror: `${SKILL}Sign it.\n`, other, empty: "" };
  expect(await exposureAfter(["# Releasing"])).toEqual({});
  expect(await exposureAfter([other], targets)).toEqual({ other: "text" });
  expect(await exposureAfter([targets[PATH]], targets)).toEqual({ [PATH]: "text", mirror: "text" });
});

test("a request that the provider refused has shown the model nothing", async () => {
  const script = ({ index }) => (index === 0 ? { status: 400 } : {});
  expect(await exposureAfter([SKILL, "hi"], undefined, "chat", script)).toEqual({});
});

const RULES = Array.from({ length: 30 }, (_, at) => `Rule ${at + 1} says to keep the logs of service ${at + 1}.`);
const top = (count) => RULES.slice(0, count).join("\n");

test.each([
  ["all of it", [], [top(30)], undefined],
  ["20 lines", [], [top(20)], 24],
  ["half of a line", [], [top(21).slice(0, -9)], 24],
  ["the rest later", [], [top(20), RULES.slice(20).join("\n")], undefined],
  ["all but a short last line", ["Be brief."], [top(30)], 34],
  ["20 lines, where the last repeats the first", [RULES[0], "Rule"], [top(20)], 24],
  ["all but what an agent fills in or leaves out", ["Do $ARGUMENTS", "<!-- a\nnote -->"], [top(30)], undefined],
  ["none of it", [], ["Hello."], undefined],
])("when the model is sent %s, the first missing line is found", (_, more, sent, line) => {
  const watch = watchExposure({ "a.md": ["---\ndescription: Rules.\n---", ...RULES, ...more].join("\r\n") });
  for (const text of sent) watch.read([text]);
  expect(watch.cutAt()?.["a.md"]).toBe(line);
});

test.each([
  ["a long passage", [top(12), RULES.slice(25).join("\n")], { "a.md": [[13, 25]] }],
  ["two lines", [top(12), RULES.slice(14).join("\n")], undefined],
  ["a passage that a later request holds", [top(12), RULES.slice(25).join("\n"), top(30)], undefined],
])("when the middle of a text lacks %s, its gaps are found", (_, sent, gaps) => {
  const watch = watchExposure({ "a.md": top(30) });
  for (const text of sent) watch.read([text]);
  expect([watch.gaps(), watch.cutAt()]).toEqual([gaps, undefined]);
});
