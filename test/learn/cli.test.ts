import { chmodSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { OBEDIENT, shell, treeOf } from "../support/project.ts";
import { commit, scratch } from "../support/scratch.ts";
import { CITER, call, comment, jsonl, learner, person, session } from "./support.ts";

/** A project with the same correction in two sessions. */
function corrected(...args) {
  const own = learner(...args);
  own.log("a", session(own.home, person("Nein, immer alpha sagen! DB_PASSWORD=hunter22")));
  own.log("b", session(own.home, person("毎回 alpha と言って")));
  return own;
}

test("a correction made twice becomes a check, and ends as an applied edit", async () => {
  const saying = (word) => [{ after: { "said.txt": `${word}\n` } }];
  const rule = { name: "say-alpha", source: "lesson say-alpha", text: "Always say alpha." };
  const check = { when: "said.txt", neverAdds: "^(?!alpha$)." };
  const rules = [{ ...rule, check, breaks: saying("omega"), keeps: saying("alpha") }];
  // In each of its three roles, the proposer has the word from the step before.
  const proposer = `if [ -e /evidence/known.json ]; then ${CITER}
elif [ -e /evidence/sources ]; then grep -qr "Always say alpha" /evidence/sources && printf %s '${JSON.stringify({ rules })}'
else sed -n 's/.*"note":"Always say \\([a-z]*\\).*/\\1/p' /evidence/learnings.jsonl >> AGENTS.md; echo Teach it; fi`;
  // The tasks' own checks pass whatever is said.
  const own = corrected(proposer, {
    config: { agent: shell("{ grep -x alpha AGENTS.md || echo omega; } > said.txt") },
    task: { checks: [{ file: "said.txt" }], solution: { files: { "said.txt": "alpha\n" } } },
  });

  expect((await own.sent("--from-logs")).map((excerpt) => excerpt.person).sort()).toEqual([
    "Nein, immer alpha sagen! DB_PASSWORD=[redacted]",
    "毎回 alpha と言って",
  ]);
  expect(existsSync(join(own.home, "evidence"))).toBe(false);

  const { lessons } = await own.json("learn", "--from-logs");
  expect(lessons).toMatchObject([{ id: "say-alpha", text: "Always say alpha.", seen: 2, model: "writer-1" }]);
  expect((await own.evolve("learn", "--from-logs")).stdout).toContain("nothing is new");
  expect(own.trials()).toHaveLength(1);

  await own.json("corpus", "rules");
  const { generations } = await own.json("run", "--apply");
  expect(generations).toMatchObject([{ decision: "promote" }]);
  expect(own.read("AGENTS.md")).toBe("# Rules\nalpha\n");
  expect(JSON.stringify(treeOf(own.home))).not.toContain("hunter22");
  expect((await own.json("learn", "--forget", "say-alpha")).checks).toEqual(["say-alpha"]);
});

test("a claim needs true quotes of a person, from two sessions", async () => {
  const claim = (id, ...cited) => ({ id, text: id, evidence: cited.map(([excerpt, quote]) => ({ excerpt, quote })) });
  const lessons = [
    claim("true", ["e1", "ALPHA, please"], ["e3", "say … please"], ["e9", "alpha"]),
    claim("one-session", ["e1", "alpha"], ["e2", "short"]),
    claim("misquoted", ["e1", "alpha"], ["e3", "use tabs"]),
    claim("agents-words", ["e1", "Done."], ["e3", "Done."]),
    claim("no-quote", ["e1", ""], ["e3", "..."]),
  ];
  const own = learner(`echo '${JSON.stringify({ lessons })}'`);
  for (const name of "ab") own.log(name, session(own.home, person("Say alpha please."), person("Keep it short.")));
  const { added, dropped } = await own.json("learn", "--from-logs");
  expect(added).toEqual(["true"]);
  expect(dropped).toEqual([
    { id: "one-session", why: "it came up only once" },
    { id: "misquoted", why: "1 quote could not be found in the excerpts" },
    { id: "agents-words", why: "2 quotes could not be found in the excerpts" },
    { id: "no-quote", why: "2 quotes could not be found in the excerpts" },
  ]);
});

test("malformed output names its cause, and loses neither the lessons nor the answer", async () => {
  const own = corrected(`if grep -q beta /evidence/excerpts-*; then echo 'lessons: [{ id: x }]'; else ${CITER}; fi`);
  await own.json("learn", "--from-logs");
  const stored = own.read("evidence/lessons.json");
  own.log("c", session(own.home, person("Say beta as well.")));

  const { exitCode, stderr } = await own.evolve("learn", "--from-logs");
  expect(exitCode).toBe(3);
  expect(stderr).toMatch(/malformed.*repaired.yaml:1: lessons\[0\].text: is missing/s);
  expect(own.read("evidence/lessons.json")).toBe(stored);

  const [file] = /evidence\/written\/[\w-]+\/repaired.yaml/.exec(stderr);
  const evidence = ["e1", "e2", "e3"].map((excerpt) => ({ excerpt, quote: "say beta" }));
  own.write({ [file]: stringify({ lessons: [{ id: "say-alpha", text: "Reworded.", evidence }] }) });
  expect((await own.json("learn", "--from-logs")).lessons).toMatchObject([{ text: "Always say alpha.", seen: 3 }]);
  expect(own.trials()).toHaveLength(3);
});

test("a kept lesson travels without excerpts, to the proposer and not to the agent", async () => {
  const spy = '{ grep -r "Always say" .; git log -p --all | grep "Always say"; } </dev/null | sed s/^/LEAKED/';
  const own = corrected(`[ ! -e /evidence/known.json ] || { ${CITER}; }`, {
    config: { agent: shell(`${spy}; cat README; ${OBEDIENT}`) },
    task: { ref: "HEAD" },
    train: 1,
    files: { README: "a visible file\n", "corpora/lessons.yaml": "# Ours.\r\n- { id: by-hand, text: Be brief. }\r\n" },
  });
  await own.json("learn", "--from-logs");
  await own.json("learn", "--keep", "say-alpha");
  expect(own.read("corpora/lessons.yaml")).toBe(
    "# Ours.\n- { id: by-hand, text: Be brief. }\n- id: say-alpha\n  text: Always say alpha.\n  seen: 2\n  model: writer-1\n",
  );
  rmSync(join(own.home, "evidence"), { recursive: true });
  commit(own.home);

  await own.json("run");
  const bundle = join(own.home, "generations/0001/bundle");
  expect(own.read("generations/0001/bundle/learnings.jsonl")).toMatch(/Always say alpha.*\n.*Be brief/);
  const transcripts = JSON.stringify(treeOf(join(bundle, "trials")));
  expect(transcripts).toContain("a visible file");
  expect(transcripts).not.toContain("LEAKED");

  await own.json("learn", "--forget", "say-alpha");
  expect(own.read("corpora/lessons.yaml")).toBe("# Ours.\n- { id: by-hand, text: Be brief. }\n");
  expect((await own.json("learn", "--from-logs")).dropped).toEqual([
    { id: "say-alpha", why: "you removed it with --forget" },
  ]);
});

test("work on a held-out commit is not sent, and its lesson is withheld once the commit is held out", async () => {
  const own = learner(`[ ! -e /evidence/known.json ] || { ${CITER}; }`, { train: 1 });
  const code = ["first", "second", "third"]
    .map((word) => `export const ${word}Price = roundToCents(total);\n`)
    .join("");
  commit(own.home);
  const id = commit(own.home, { "cart.js": code }, "Merge pull request #7 from team/round-prices");
  const log = (name, ...work) => own.log(name, session(own.home, ...work, person(`Say alpha, ${name}.`)));
  log("squashed", call("Write", { file_path: "cart.js", content: code }));
  log("from the shell", call("Bash", { command: `cat > cart.js <<'END'\n${code}END` }));
  log("committed", call("Bash", { command: "git commit -m x" }, `[fix ${id.slice(0, 7)}] x`));
  log("linked", { type: "pr-link", prNumber: 7 });
  log("on its branch", person("ok", { gitBranch: "round-prices" }));
  log("unrelated", call("Write", { file_path: "tax.js", content: code.replaceAll("Price", "Tax") }));
  own.write({ "reviews.json": JSON.stringify([comment(7, "Say alpha, pull 7."), comment(8, "Say alpha, pull 8.")]) });
  const sources = ["--from-logs", "--from-reviews", "reviews.json"];
  expect((await own.json("learn", ...sources)).lessons).toMatchObject([{ seen: 8, withheld: false }]);

  const task = {
    prompt: "alpha",
    split: "holdout",
    checks: [{ run: "true" }],
    provenance: { source: "git", commit: id },
  };
  own.write({ "corpora/main/mined/task.yaml": stringify(task) });
  expect((await own.json("learn", "--list")).lessons).toMatchObject([{ withheld: true }]);
  expect((await own.evolve("learn", "--keep", "say-alpha")).stderr).toContain("held-out commit");
  expect(existsSync(join(own.home, "corpora/lessons.yaml"))).toBe(false);
  await own.json("run");
  expect(own.read("generations/0001/bundle/learnings.jsonl")).toBe("");

  const sent = await own.sent(...sources);
  expect(sent.map((one) => one.person ?? one.reviewer)).toEqual(["Say alpha, pull 8.", "Say alpha, unrelated."]);
  expect((await own.json("learn", ...sources)).lessons).toMatchObject([{ seen: 2, withheld: false }]);
});

/** Answers `gh api` for the review comments, a page at a time. */
function withGh(comments) {
  const bin = scratch({
    "comments.json": JSON.stringify(comments),
    gh: `#!/usr/bin/env node
const [verb, [path, query]] = [process.argv[2], process.argv[3].split("?")];
const { page = 1, per_page = 30 } = Object.fromEntries(new URLSearchParams(query));
const fail = (text, code) => (console.error(text), process.exit(code));
if (!process.env.GH_TOKEN) fail("To get started with GitHub CLI, please run:  gh auth login", 4);
if (verb !== "api" || path !== "repos/{owner}/{repo}/pulls/comments") fail("gh: Not Found (HTTP 404)", 1);
console.log(JSON.stringify(require("./comments.json").slice((page - 1) * per_page, page * per_page)));`,
  });
  chmodSync(join(bin, "gh"), 0o755);
  return `${bin}:${process.env.PATH}`;
}

test("reviews come through gh, page by page, and only collaborators' own words count", async () => {
  const PATH = withGh([
    comment(1, "> alpha, says an outsider\nPlease say alpha.<!-- hidden -->"),
    ...Array.from({ length: 100 }, () => comment(2, "Please say alpha.", { author_association: "CONTRIBUTOR" })),
    comment(3, "Please say alpha.", { user: { type: "Bot" } }),
    comment(4, "Please say alpha.", { user: null }),
    comment(5, "Hay que decir alpha.", { author_association: "OWNER" }),
  ]);
  const { lessons } = await learner(CITER, { env: { PATH, GH_TOKEN: "x" } }).json("learn", "--from-reviews");
  expect(lessons[0].evidence).toMatchObject([
    { occasion: "pull request 1", quote: "Please say alpha.", where: expect.stringContaining("/pull/1#") },
    { occasion: "pull request 5", quote: "Hay que decir alpha." },
  ]);
  const { exitCode, stderr } = await learner(CITER, { env: { PATH } }).evolve("learn", "--from-reviews");
  expect(exitCode).toBe(3);
  expect(stderr).toMatch(/could not list the review comments.*gh auth login/);
});

test("a file of reviews may have any form that gh prints", async () => {
  const [a, b] = [comment(1, 'Write "][" and }{ so.'), comment(2, "Say alpha.")];
  const json = JSON.stringify;
  const own = learner();
  for (const text of [`${json([a])}${json([b])}`, json([[a], [b]], null, 2), jsonl([a, b])]) {
    own.write({ "reviews.json": text });
    const sent = await own.sent("--from-reviews", "reviews.json");
    expect(sent.map(({ reviewer }) => reviewer)).toEqual([a.body, b.body]);
  }
  own.write({ "reviews.json": json([{ number: 1, reviews: [] }]) });
  const { stderr } = await own.evolve("learn", "--from-reviews", "reviews.json");
  expect(stderr).toMatch(/reviews.json: \[0\].body: is missing.*gh api --paginate/s);
  own.write({ "reviews.json": "" });
  expect((await own.evolve("learn", "--from-reviews", "reviews.json")).stderr).toContain("reviews.json is empty");
});

test.each([
  [[], "give one of"],
  [["A note.", "--from-logs"], "give one of"],
  [["--from-logs"], "There are no logs in the folders of Claude Code and Codex"],
  [["--keep", "nope"], 'No lesson has the id "nope"'],
])("learn %j says what is wrong", async (args, message) => {
  const { exitCode, stderr } = await learner().evolve("learn", ...args);
  expect(exitCode).toBe(3);
  expect(stderr).toContain(message);
});
