import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { pino } from "pino";
import { withDir } from "tmp-promise";
import { inspectCorpus } from "../src/corpus/inspect.ts";
import { loadCorpus } from "../src/corpus/load.ts";
import { pinTasks } from "../src/corpus/pin.ts";
import { pick, seededRandom } from "../src/domain/random.ts";
import { loadProject } from "../src/store/project.ts";

const random = seededRandom(1);
const WORDS = Array.from({ length: 3000 }, (_, index) => `w${index.toString(36)}`);
const words = (count: number): string => Array.from({ length: count }, () => pick(WORDS, random)).join(" ");

function writeCorpus(home: string, size: number): void {
  writeFileSync(join(home, "evolve.yaml"), "targets: [AGENTS.md]\nagent: { kind: command, model: m-1, command: [x] }");
  execaSync("git", ["init", "-q"], { cwd: home });
  execaSync("git", ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm.", "--allow-empty"], { cwd: home });
  for (let index = 0; index < size; index++) {
    const folder = join(home, "corpora/main", `task-${index}`);
    const tests = Array.from({ length: 10 }, () => `      - ${words(5)}\n`).join("");
    mkdirSync(join(folder, "hidden"), { recursive: true });
    writeFileSync(join(folder, "hidden/check.sh"), words(200));
    writeFileSync(
      join(folder, "task.yaml"),
      `prompt: |\n  Make this change and keep the tests passing.\n  ${words(60)}\nref: HEAD\ntags: [a, b]\nchecks:\n  - run: sh check.sh\n    tests:\n${tests}`,
    );
  }
}

async function timed<T>(work: () => Promise<T>): Promise<[T, string]> {
  const start = performance.now();
  return [await work(), `${Math.round(performance.now() - start)} ms`];
}

console.log("| Tasks | First load | Later load | Pin | Find duplicates |\n|---|---|---|---|---|");
for (const size of [200, 2000]) {
  await withDir(
    async ({ path }) => {
      writeCorpus(path, size);
      const project = await loadProject(path);
      const host = { env: process.env, cacheDir: path, scratchDir: path, log: pino(), redact: String };
      const [, first] = await timed(() => loadCorpus(project));
      const [tasks, later] = await timed(() => loadCorpus(project));
      const [pinned, pin] = await timed(() => pinTasks(tasks, host));
      const [, inspect] = await timed(async () => inspectCorpus(pinned));
      console.log(`| ${size} | ${first} | ${later} | ${pin} | ${inspect} |`);
    },
    { unsafeCleanup: true },
  );
}
