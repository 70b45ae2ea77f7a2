import { fileURLToPath } from "node:url";
import { execa } from "execa";
import type { CheckSpec } from "../../src/domain/check.ts";
import { seededRandom, shuffled } from "../../src/domain/random.ts";
import type { Split } from "../../src/domain/task.ts";

export interface Problem {
  prompt: string;
  checks: CheckSpec[];
}

export interface Corpus {
  start: string;
  tasks: (Problem & { id: string; split: Split })[];
}

const SPLITS = Object.entries({ train: 10, holdout: 20, sealed: 30 }).flatMap(([split, size]) =>
  Array<Split>(size).fill(split as Split),
);

/** Seeds from here up are for tuning, and draw their problems from another pool. */
const FIRST_PILOT_SEED = 100;

const LANGUAGES = {
  py: "Python",
  rs: "Rust",
  go: "Go",
  rb: "Ruby",
  ts: "TypeScript",
  js: "JavaScript",
  kt: "Kotlin",
  cs: "C#",
  cpp: "C++",
  hs: "Haskell",
  pl: "Perl",
  ex: "Elixir",
  erl: "Erlang",
  jl: "Julia",
  clj: "Clojure",
  java: "Java",
  php: "PHP",
  swift: "Swift",
  lua: "Lua",
  ml: "OCaml",
};
const STEMS = [
  ["index", "client", "config"],
  ["main", "parser", "server"],
];

const TOSS = '[ $(od -An -N1 -tu1 /dev/urandom) -lt 128 ] || { echo "The coin fell the other way."; exit 1; }';

const exactly = (prompt: string, answer: string): Problem => ({ prompt, checks: [{ answer, ignoreCase: true }] });

export const CORPORA = {
  sums: {
    start: "Solve the arithmetic problem.",
    async problems(pool: number, python: string): Promise<Problem[]> {
      const script = fileURLToPath(new URL("sums.py", import.meta.url));
      const { stdout } = await execa(python, [script, `${pool}`, `${SPLITS.length}`]);
      return (JSON.parse(stdout) as [string, string][]).map(([prompt, answer]) => exactly(prompt, answer));
    },
  },
  languages: {
    start: "Say which programming language the file is written in.",
    problems: async (pool: number): Promise<Problem[]> =>
      Object.entries(LANGUAGES).flatMap(
        ([ending, language]) => STEMS[pool]?.map((stem) => exactly(`${stem}.${ending}`, language)) ?? [],
      ),
  },
  // Any call is right half the time, and the start text already makes one: a change can only lose.
  coin: {
    start: "Reply with one word: heads or tails.",
    problems: async (): Promise<Problem[]> =>
      SPLITS.map(() => ({
        prompt: "Call the toss.",
        checks: [{ matches: "(?i)heads|tails", disqualifying: true }, { run: TOSS }],
      })),
  },
};
export type CorpusName = keyof typeof CORPORA;

/** Each seed deals the same pool of problems into other splits. */
export async function corpusOf(name: CorpusName, seed: number, python: string): Promise<Corpus> {
  const problems = await CORPORA[name].problems(seed < FIRST_PILOT_SEED ? 1 : 0, python);
  const tasks = shuffled(problems, seededRandom(seed)).map((problem, index) => ({
    id: `task-${index + 1}`,
    split: SPLITS[index] as Split,
    ...problem,
  }));
  return { start: CORPORA[name].start, tasks };
}
