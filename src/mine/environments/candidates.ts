import type { Environment } from "../../domain/environment.ts";
import { shellWord } from "../../domain/words.ts";
import type { Language } from "../runners.ts";
import { goCandidates, rustCandidates } from "./compiled.ts";
import { nodeCandidates } from "./node.ts";
import type { Candidate, TestPlace } from "./place.ts";
import { pythonCandidates } from "./python.ts";

const BY_LANGUAGE: Record<Language, (place: TestPlace) => Promise<Candidate[]>> = {
  node: nodeCandidates,
  python: pythonCandidates,
  go: goCandidates,
  rust: rustCandidates,
};

/** The ways in which a commit's tests may run, the best first. Packages with lockfiles of their own are each installed. */
export async function candidatesFor(language: Language | undefined, place: TestPlace): Promise<Candidate[]> {
  if (!language) return [{ environment: {} }];
  const candidatesIn = (folders: string[]) => BY_LANGUAGE[language]({ ...place, folders });
  // Packages that share an install share the folder of its programs.
  const groups = new Map<string | undefined, string[]>();
  for (const folder of place.folders) {
    const programs = (await candidatesIn([folder]))[0]?.environment.path?.[0];
    groups.set(programs, [...(groups.get(programs) ?? []), folder]);
  }
  const [first = [], ...others] = await Promise.all([...groups.values()].map(candidatesIn));
  return first.map((candidate, at) =>
    others.flatMap((each) => each[at] ?? each.slice(0, 1)).reduce(combined, candidate),
  );
}

function combined(first: Candidate, second: Candidate): Candidate {
  const [a, b] = [first.environment, second.environment];
  const exports = Object.entries(b.env ?? {}).map(([name, value]) => `export ${name}=${shellWord(value)} && `);
  const both = (one?: string, other?: string): string | undefined =>
    [one && `(${one})`, other && `(${exports.join("")}${other})`].filter(Boolean).join(" && ") || undefined;
  const all = <Item>(one: Item[] = [], other: Item[] = []): Item[] => [...new Set([...one, ...other])];
  const isShared = [a, b].every(({ setup, setupInputs }) => !setup || setupInputs);
  const environment: Environment = {
    ...a,
    toolchain: all(a.toolchain, b.toolchain),
    setup: both(a.setup, b.setup),
    setupInputs: isShared ? all(a.setupInputs, b.setupInputs) : undefined,
    afterSetup: both(a.afterSetup, b.afterSetup),
  };
  return { environment, build: both(first.build, second.build) };
}
