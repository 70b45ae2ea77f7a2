import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { cliIn } from "./cli.ts";
import { scratch, writeFiles } from "./scratch.ts";

export const shell = (script, model = "script-1") => ({ kind: "command", model, command: ["sh", "-c", script] });

/** Its prompt is one word, and it does the work only if AGENTS.md has that word on a line. */
export const OBEDIENT = 'read -r word; if grep -q "^$word" AGENTS.md; then touch done; fi; echo "asked for $word"';

/** Claims the tasks in the bundle whose prompt is `$word`. */
export const CLAIM = `echo "Fixes: $(grep -lx "$word" /evidence/trials/*/task.md | sed 's,/task.md,,; s,.*/[0-9]*-,,' | xargs)"`;

/** Adds the word of the first failed trial in the bundle. */
export const LEARNER = `word=$(sed -n 3p /evidence/trials/01-*/task.md); echo "$word" >> AGENTS.md; echo "Teach $word"; ${CLAIM}`;

/** A project whose agent and proposer are scripts. `words` gives the prompts, in turn, of its tasks. */
export function projectFiles({ config = {}, words = ["alpha"], train = 3, holdout = 8, task = {} } = {}) {
  const tasks = Object.entries({ train, holdout }).flatMap(([split, count]) =>
    Array.from({ length: count }, (_, at) => [
      `corpora/main/${split}-${at}/task.yaml`,
      stringify({ prompt: `${words[at % words.length]}\n`, split, checks: [{ run: "test -f done" }], ...task }),
    ]),
  );
  return {
    "evolve.yaml": stringify({
      targets: ["AGENTS.md", "**/skills/**/*.md"],
      agent: shell(OBEDIENT),
      proposer: shell(LEARNER, "proposer-1"),
      workers: 2,
      ...config,
    }),
    "AGENTS.md": "# Rules\n",
    "overlays/good/AGENTS.md": `# Rules\n${words.join("\n")}\n`,
    "overlays/useless/AGENTS.md": "# Rules\nBe brief.\n",
    ...Object.fromEntries(tasks),
  };
}

/** Works on the project in `home` through the built command. */
export function projectAt(home, env = {}) {
  const evolve = cliIn(home, env);
  const read = (path) => readFileSync(join(home, path), "utf8");
  return {
    home,
    evolve,
    read,
    write: (files) => writeFiles(home, files),
    readJson: (path) => JSON.parse(read(path)),
    /** Runs a command that must succeed, and gives its JSON. */
    async json(...args) {
      const { exitCode, stdout, stderr } = await evolve(...args, "--json");
      if (exitCode !== 0) throw new Error(`evolve exited with ${exitCode}:\n${stderr}`);
      return JSON.parse(stdout);
    },
    /** Every stored trial. */
    trials: () =>
      readdirSync(join(home, "evidence/trials")).flatMap((name) =>
        read(`evidence/trials/${name}`)
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line)),
      ),
  };
}

export const project = ({ files = {}, env = {}, ...shape } = {}) =>
  projectAt(scratch({ ...projectFiles(shape), ...files }), env);

/** The text of every file under `folder`, by path. */
export function treeOf(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(
    files.map(({ parentPath, name }) => [
      join(parentPath, name).slice(folder.length + 1),
      readFileSync(join(parentPath, name), "latin1"),
    ]),
  );
}
