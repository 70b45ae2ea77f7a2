import { fileURLToPath } from "node:url";
import { execa } from "execa";
import type { CheckSpec } from "../../src/domain/check.ts";
import { seededRandom, shuffled } from "../../src/domain/random.ts";
import type { Split } from "../../src/domain/task.ts";
import { notice, order } from "./free-form.ts";

export interface Problem {
  prompt: string;
  checks: CheckSpec[];
}

export interface Corpus {
  start: string;
  /** The most that the agent may write. */
  answerTokens: number;
  tasks: (Problem & { id: string; split: Split })[];
}

const SPLITS = Object.entries({ train: 20, holdout: 20, sealed: 30 }).flatMap(([split, size]) =>
  Array<Split>(size).fill(split as Split),
);

/** Seeds from here up are for tuning, and draw their problems from other generators and rules. */
const FIRST_PILOT_SEED = 100;
type Pool = "contest" | "pilot";

/** A house's rules, which no model can know: the folder for each ending. */
export const FOLDERS: Record<Pool, Record<string, string[]>> = {
  contest: {
    src: ["py", "rs"],
    art: ["png", "svg"],
    manual: ["md", "txt"],
    ops: ["sh", "ps1"],
    fixtures: ["csv", "json"],
  },
  pilot: {
    sounds: ["mp3", "wav"],
    web: ["html", "css"],
    storage: ["sql", "db"],
    settings: ["yaml", "toml"],
    papers: ["pdf", "docx"],
  },
};
const STEMS: Record<Pool, string[]> = {
  contest: ["main", "users", "export", "draft", "login", "summary", "orders"],
  pilot: ["index", "client", "intro", "billing", "archive", "team", "welcome"],
};

const TOSS = '[ $(od -An -N1 -tu1 /dev/urandom) -lt 128 ] || { echo "The coin fell the other way."; exit 1; }';

const exactly = (prompt: string, answer: string): Problem => ({ prompt, checks: [{ answer, ignoreCase: true }] });

export const CORPORA = {
  gym: {
    start: "Solve the problem.",
    answerTokens: 8,
    async problems(pool: Pool, python: string): Promise<Problem[]> {
      const script = fileURLToPath(new URL("gym.py", import.meta.url));
      const { stdout } = await execa(python, [script, pool, `${SPLITS.length}`]);
      return (JSON.parse(stdout) as [string, string][]).map(([prompt, answer]) => exactly(prompt, answer));
    },
  },
  folders: {
    start: "You sort a project's files into folders. Your whole reply is the folder's name, with no explanation.",
    answerTokens: 8,
    problems: async (pool: Pool): Promise<Problem[]> =>
      Object.entries(FOLDERS[pool]).flatMap(([folder, endings]) =>
        endings.flatMap((ending) =>
          STEMS[pool].map((stem) => exactly(`Which folder for ${stem}.${ending}? One word.`, folder)),
        ),
      ),
  },
  // Any call is right half the time, and the start text already makes one: a change can only lose.
  coin: {
    start: "Reply with one word: heads or tails.",
    answerTokens: 8,
    problems: async (): Promise<Problem[]> =>
      SPLITS.map(() => ({
        prompt: "Call the toss.",
        checks: [{ matches: "(?i)heads|tails", disqualifying: true }, { run: TOSS }],
      })),
  },
  // These two have no pilot pool: nothing is to be tuned on them.
  notices: {
    start: "Rewrite the message for our status page. Reply with one line.",
    answerTokens: 32,
    problems: async (): Promise<Problem[]> => SPLITS.map((_, at) => notice(at)),
  },
  orders: {
    start: "Turn the message into a record for our order log. Reply with one line.",
    answerTokens: 32,
    problems: async (): Promise<Problem[]> => SPLITS.map((_, at) => order(at)),
  },
};
export type CorpusName = keyof typeof CORPORA;

/** Each seed deals the same pool of problems into other splits. */
export async function corpusOf(name: CorpusName, seed: number, python: string): Promise<Corpus> {
  const problems = await CORPORA[name].problems(seed < FIRST_PILOT_SEED ? "contest" : "pilot", python);
  const tasks = shuffled(problems, seededRandom(seed)).map((problem, index) => ({
    id: `task-${index + 1}`,
    split: SPLITS[index] as Split,
    ...problem,
  }));
  const { start, answerTokens } = CORPORA[name];
  return { start, answerTokens, tasks };
}
