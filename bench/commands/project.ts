// A generated repository with a corpus, house rules, agent logs and a long history of runs.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { stringify } from "yaml";
import { openHost } from "../../src/cli/open.ts";
import { readTasks } from "../../src/corpus/load.ts";
import { pinTasks } from "../../src/corpus/pin.ts";
import { digestOf } from "../../src/domain/digest.ts";
import { seededRandom } from "../../src/domain/random.ts";
import { DAY } from "../../src/domain/time.ts";
import { shortDigest } from "../../src/loop/training.ts";
import { jsonLines } from "../../src/store/journal.ts";
import { loadProject } from "../../src/store/project.ts";
import { agent, call, comment, person, session } from "../../test/learn/support.ts";
import { LEARNER, projectFiles, shell } from "../../test/support/project.ts";
import { git, writeFiles } from "../../test/support/scratch.ts";

const random = seededRandom(1);
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const VOCABULARY = times(3000, (at) => digestOf(String(at)).replace(/\d/g, "").slice(0, 6));
const prose = (words) => times(words, () => VOCABULARY[Math.floor(random() ** 2 * VOCABULARY.length)]).join(" ");
const code = (lines) => times(lines, (at) => `exports.f${at} = () => "${prose(6)}";\n`).join("");
const configWith = (config) => projectFiles({ config, train: 0, holdout: 0 })["evolve.yaml"];
const IDLE = shell("echo 'Be brief.' >> AGENTS.md; echo Brevity", "proposer-1");

/** Each commit adds a module with its test, as `corpus mine` looks for. */
async function makeRepo(repo, { files, commits, skills, rules }) {
  const entry = ([path, text]) => `M 644 inline ${path}\ndata ${Buffer.byteLength(text)}\n${text}\n`;
  const commit = (message, entries) =>
    `commit refs/heads/main\ncommitter b <b@example.invalid> 0 +0000\ndata ${message.length}\n${message}\n${entries.map(entry).join("")}`;
  const start = [
    ...times(files, (at) => [`src/p${at % 50}/f${at}.js`, code(20)]),
    ...times(skills, (at) => [
      `.claude/skills/s${at}/SKILL.md`,
      `---\nname: s${at}\ndescription: ${prose(20)}\n---\n${prose(600)}\n`,
    ]),
    ["AGENTS.md", times(rules, (at) => `# Rule ${at}\nNever call banned${at}.\n`).join("")],
  ];
  const feature = (at) =>
    commit(`Add the module m${at}`, [
      [`lib/m${at}.js`, `exports.value = ${at};\n${code(20)}`],
      [
        `test/m${at}.test.js`,
        `require("node:test")("has a value", () => require("assert").equal(require("../lib/m${at}.js").value, ${at}));\n`,
      ],
    ]);
  const input = commit("Start", start) + times(commits, feature).join("");
  await execa("sh", ["-ec", 'git init -qb main "$0"; cd "$0"; git fast-import --quiet; git reset -q --hard', repo], {
    input,
  });
}

function corpusFiles(repo, { tasks, rules }) {
  const ref = git(repo, "rev-parse", "HEAD");
  const task = (at) => ({
    ...{ prompt: `alpha\n${prose(80)}\n`, split: at % 3 ? "holdout" : "train", ref, tags: [`area-${at % 8}`] },
    hidden: { "check.sh": `test -f done # ${at}\n` },
    checks: [{ run: "sh check.sh" }],
    solution: { files: { done: "", [`lib/new${at}.js`]: code(30) } },
  });
  const rule = (at) => ({
    ...{ name: `no-banned-${at}`, source: "AGENTS.md", text: `Never call banned${at}.` },
    check: { when: "*.js", neverAdds: String.raw`\bbanned${at}\(` },
    breaks: [{ after: { "a.js": `banned${at}();\n` } }],
    keeps: [{ after: { "a.js": "allowed();\n" } }],
  });
  return Object.fromEntries([
    ...times(tasks, (at) => [`corpora/main/t${at}/task.yaml`, stringify(task(at))]),
    ["evolve.rules.yaml", stringify({ rules: times(rules, rule) })],
  ]);
}

/** What `learn` and `corpus import` read. One session in three is of this repository, and each is about 1 MB. */
function inputFiles(repo, { tasks, sessions }) {
  const output = code(60);
  const turn = (at) => [
    call("Bash", { command: `cat src/p1/f${at}.js` }, output),
    ...(at % 40 === 0 ? [agent(prose(40)), person(`No, don't do that. Always use ${prose(12)}.`)] : []),
  ];
  const log = (at) => jsonLines(session(at % 3 ? "/elsewhere" : repo, ...times(200, turn).flat()));
  const evals = times(tasks, (id) => ({ id, prompt: prose(60), expectations: [prose(12)] }));
  return Object.fromEntries([
    ...times(sessions, (at) => [`logs/${at}.jsonl`, log(at)]),
    ["reviews.json", JSON.stringify(times(10 * sessions, (at) => comment(at >> 2, `Please always ${prose(30)}.`)))],
    ["evals/evals.json", JSON.stringify({ skill_name: "s0", evals })],
  ]);
}

/** Copies of one real generation, whose edit was dropped. Each has run other train tasks. */
function addGenerations(repo, tasks, count) {
  const first = join(repo, "generations/0001");
  const state = JSON.parse(readFileSync(join(first, "generation.json"), "utf8"));
  const train = tasks.filter(({ split }) => split === "train");
  for (let number = 2; number <= count; number++) {
    const id = String(number).padStart(4, "0");
    const scores = times(4, (at) => train[(4 * number + at) % train.length]).map(({ id, digest }) => ({
      ...{ task: id, digest: shortDigest(digest), score: 0 },
    }));
    const copy = { ...state, id, uid: `old${id}`, train: { ...state.train, scores } };
    cpSync(first, join(first, "..", id), { recursive: true, filter: (path) => !path.endsWith("bundle") });
    writeFileSync(join(first, "..", id, "generation.json"), JSON.stringify(copy));
  }
  return state.incumbentArm;
}

/** Half of all trials are the incumbent's, which is the worst case. No trial passes one task in ten. */
function addTrials(repo, tasks, incumbent, { generations, trials }) {
  const [line] = readFileSync(join(repo, `evidence/trials/${incumbent}.jsonl`), "utf8").split("\n");
  const real = JSON.parse(line);
  const make = (armDigest, count) =>
    times(count, (at) => {
      const time = new Date(Date.now() - (1 - at / count) * generations * DAY).toISOString();
      const place = Math.floor(random() * tasks.length);
      const { id, digest, split } = tasks[place];
      const outcome = { ...real.outcome, score: Number(place % 10 > 0 && random() < 0.5) };
      const origin = { id: `old-${armDigest.slice(0, 8)}-${at}`, owner: "old", startedAt: time, finishedAt: time };
      return { ...real, ...origin, armDigest, task: id, taskDigest: digest, split, outcome };
    });
  const add = (arm, count) =>
    writeFileSync(join(repo, `evidence/trials/${arm}.jsonl`), jsonLines(make(arm, count)), { flag: "a" });
  add(incumbent, trials / 2);
  for (let arm = 0; arm < generations; arm++) add(digestOf(String(arm)), Math.ceil(trials / 2 / generations));
}

/** Bench 0001 becomes one of three runs of every task. */
function enlargeBench(repo, tasks) {
  const file = join(repo, "evidence/benches/0001/result.json");
  const result = JSON.parse(readFileSync(file, "utf8"));
  const trials = [];
  const blocks = tasks.flatMap(({ id: task }) =>
    times(3, (at) => {
      const own = result.trials.map((real) => ({
        ...{ ...real, task, id: `${real.arm}-${task}-${at}`, seconds: 60 * random() },
        outcome: { ...real.outcome, score: Math.round(random()) },
      }));
      trials.push(...own);
      return { task, run: at + 1, trials: Object.fromEntries(own.map(({ arm, id }) => [arm, id])) };
    }),
  );
  const listed = tasks.map(({ id, digest, bindings, split, tags }) => ({ id, digest, bindings, split, tags }));
  writeFileSync(file, JSON.stringify({ ...result, runs: 3, tasks: listed, blocks, trials }));
}

/** Its last generation is a real promotion that awaits review. After that, a run stops at its fourth trial. */
export async function makeProject(folder, size, { env, evolve }) {
  const repo = join(folder, "repo");
  const evidence = { trainTasks: 4 };
  await makeRepo(repo, size);
  git(folder, "clone", "-q", "repo", "fresh");
  writeFiles(folder, inputFiles(repo, size));
  writeFiles(repo, { ...corpusFiles(repo, size), "evolve.yaml": configWith({ proposer: IDLE, evidence }) });
  await evolve("run");
  await evolve("bench", "--count", "1", "--runs", "1");

  const host = await openHost({ env });
  const tasks = await pinTasks(await readTasks(await loadProject(repo)), host).finally(host.close);
  const incumbent = addGenerations(repo, tasks, size.generations - 1);
  const proposer = shell(LEARNER, "proposer-1");
  writeFiles(repo, { "evolve.yaml": configWith({ proposer, evidence }) });
  await evolve("run");
  addTrials(repo, tasks, incumbent, size);
  enlargeBench(repo, tasks);
  writeFiles(repo, { "evolve.yaml": configWith({ proposer, evidence, budget: { trials: 4 } }) });
}
