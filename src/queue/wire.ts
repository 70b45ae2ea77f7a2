// All that a driver and its workers tell each other. Each message is its sender's whole state, and is sent again and
// again, so nothing depends on one arriving, or on Redis remembering it.
import { createRequire } from "node:module";
import { z } from "zod";
import { agentSchema } from "../domain/agent.ts";
import { type Digest, digestSchema } from "../domain/digest.ts";
import { environmentSchema } from "../domain/environment.ts";
import { modelSchema, priceSchema } from "../domain/model.ts";
import type { PinnedTask } from "../domain/task.ts";

export const VERSION: string = createRequire(import.meta.url)("skill-evolve/package.json").version;

const usd = z.number().nonnegative();

/** In Redis, from a driver. */
export const noticeSchema = z.object({
  schemaVersion: z.literal(1),
  version: z.string(),
  store: z.string(),
  terms: digestSchema,
  at: z.number(),
  closed: z.boolean(),
  /** Takes to stop, whose results are still wanted. */
  cancel: z.array(z.string()),
  /** By seat, the takes to stop and forget. */
  drop: z.record(z.string(), z.array(z.string())),
});
export type Notice = z.infer<typeof noticeSchema>;

/** In Redis, from a driver: the dollars left once each seat's tab has been charged this far. No cap is `null`. */
export const booksSchema = z.object({ at: z.number(), left: usd.nullable(), charged: z.record(z.string(), usd) });
export type Books = z.infer<typeof booksSchema>;

/** In Redis, from a worker: all that its seat has spent, and the most that its requests under way can cost. */
export const tabSchema = z.object({ spent: usd, held: usd });
export type Tab = z.infer<typeof tabSchema>;

/** A take is one worker's go at a batch. Its results are in the store, by trial id; with an `error` it has none. */
const reportSchema = z.object({ results: z.record(z.string(), digestSchema), error: z.string().optional() });
export type Report = z.infer<typeof reportSchema>;

/** In Redis, from a worker: its part in one run. It has no slots until it has found that it fits the terms. */
export const seatSchema = z.object({
  name: z.string(),
  beat: z.int(),
  terms: digestSchema,
  slots: z.int().nonnegative(),
  refusal: z.string().optional(),
  gone: z.boolean(),
  takes: z.record(z.string(), reportSchema),
});
export type Seat = z.infer<typeof seatSchema>;

/** In BullMQ, as a job's data: the trials of one call, in order. */
export const ticketsSchema = z.array(
  z.object({ id: z.string(), task: digestSchema, arm: digestSchema, rest: digestSchema }),
);
export type Ticket = z.infer<typeof ticketsSchema>[number];

// The rest is in the store.

const pathSchema = z
  .string()
  .refine((path) => path.split("/").every((part) => !["", ".", ".."].includes(part)), "expected a relative path");

/** A link, or a file whose content is here or in the store. */
const fileSchema = z.object({
  path: pathSchema,
  digest: digestSchema,
  executable: z.boolean(),
  text: z.string().optional(),
  link: z.string().optional(),
});
export type PackedFile = z.infer<typeof fileSchema>;

/** What an environment came to on the driver. */
const settingSchema = z.object({ environment: environmentSchema, dependencies: digestSchema, sandbox: z.string() });
export type Setting = z.infer<typeof settingSchema>;

/** Each of the agent's folders is named `<digest of its archive>/<its name>`. */
const packedAgentSchema = z.object({ agent: agentSchema, agentVersion: z.string() });
export type PackedAgent = z.infer<typeof packedAgentSchema>;

export const packedArmSchema = packedAgentSchema.extend({
  name: z.string(),
  targets: z.record(pathSchema, z.string()),
  skillFiles: z.array(fileSchema).default([]),
});

export const packedTaskSchema = z.object({
  /** These reach only the sandbox and the checks. */
  facts: z.custom<Omit<PinnedTask, "environment" | "workspace" | "hidden" | "commit">>(),
  setting: settingSchema,
  commit: z.object({ pack: digestSchema, id: z.string().regex(/^[0-9a-f]{40,64}$/) }).optional(),
  workspace: z.array(fileSchema),
  hidden: z.array(fileSchema),
});
export type PackedTask = z.infer<typeof packedTaskSchema>;
export type PackedCommit = { pack: Digest; id: string };

export const packedRestSchema = z.object({
  owner: z.string(),
  stage: z.string(),
  targetGlobs: z.array(z.string()),
  conceal: z.array(z.string()),
  judge: modelSchema.optional(),
  evidence: z.array(fileSchema).optional(),
});

/** What a worker must be able to do before it may take any of a run's trials. */
export const termsSchema = z.object({
  /** It conceals the driver's project, since a worker may be on a machine that has it. */
  sandbox: z.object({ kind: z.enum(["bubblewrap", "podman", "docker", "none"]), conceal: z.array(z.string()) }),
  agents: z.array(packedAgentSchema),
  models: z.array(modelSchema.extend({ kind: z.string().optional() })),
  settings: z.array(settingSchema),
  prices: z.record(z.string(), priceSchema),
  capped: z.boolean(),
});
export type Terms = z.infer<typeof termsSchema>;
