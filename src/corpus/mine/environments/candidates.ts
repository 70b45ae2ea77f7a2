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

/** The ways in which a commit's tests may run, the best first. */
export async function candidatesFor(language: Language | undefined, place: TestPlace): Promise<Candidate[]> {
  return language ? BY_LANGUAGE[language](place) : [{ environment: {} }];
}
