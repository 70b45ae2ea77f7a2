import { z } from "zod";
import type { Caps } from "./budget.ts";
import type { CheckSpec } from "./check.ts";
import type { Digest } from "./digest.ts";
import type { Environment } from "./environment.ts";

export const splitSchema = z.enum(["train", "holdout", "sealed"]);
export type Split = z.infer<typeof splitSchema>;

/** Where a mined, generated or imported task came from. It is no part of the measurement. */
export const provenanceSchema = z.strictObject({
  source: z.string().describe('"git" for a mined task, "generated", or the format that it was imported from.'),
  commit: z.string().optional().describe("The commit that solved it."),
  date: z.string().optional(),
  promptModel: z.string().optional().describe("The model that wrote the prompt, if one did."),
});
export type Provenance = z.infer<typeof provenanceSchema>;

/** The `provenance.source` of a task that `evolve corpus generate` wrote. */
export const GENERATED = "generated";

/** A file or folder (`from` is absolute), or inline text, to lay at `to`; "" is the workspace itself. `without` is absolute too. */
export type Source = { to: string; from: string; without?: string[] } | { to: string; text: string };

/** One file of a pinned task. */
export type PinnedFile = { path: string; digest: Digest; executable: boolean } & (
  | { from: string }
  | { text: string }
  | { link: string }
);

interface TaskFacts {
  id: string;
  prompt: string;
  split: Split;
  tags: string[];
  critical: boolean;
  expensive: boolean;
  checks: CheckSpec[];
  /** Whether the proposer may read what the checks print, when this is a train task. */
  feedback: boolean;
  /** The skill that this task is expected to need. */
  skill?: string;
  /** Globs of files to keep in the result although git ignores them. */
  outputs: string[];
  /** The project's, with the task's own on top. Host paths are absolute. */
  caps: Caps;
  environment: Environment;
}

/** A task as its corpus states it. Loading one reads none of its files. */
export interface Task extends TaskFacts {
  /** The file that defines it, for messages. */
  file: string;
  commit?: { repo: string; ref: string };
  /** The start state or, with a commit, files laid over it. */
  workspace: Source[];
  hidden: Source[];
  /** Applied in this order. `patch` is the text of a unified diff. */
  solution?: { files: Source[]; patch?: string; run?: string; answer?: string };
  provenance?: Provenance;
}

/** A task with all that it refers to resolved and digested. It is plain data, and holds no solution. */
export interface PinnedTask extends TaskFacts {
  /** The digest of `bindings`: equal digests mean the same measurement, on any machine. */
  digest: Digest;
  /** A digest for each part, so that a refusal can name the one that changed. */
  bindings: Record<"prompt" | "start" | "hidden" | "checks" | "dependencies" | "caps", Digest>;
  commit?: { repo: string; id: string };
  workspace: PinnedFile[];
  hidden: PinnedFile[];
}
