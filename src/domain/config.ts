import { z } from "zod";
import { agentSchema } from "./agent.ts";
import { budgetSchema, capsSchema } from "./budget.ts";
import { environmentSchema } from "./environment.ts";
import { modelSchema, priceSchema } from "./model.ts";

export const configSchema = z.strictObject({
  repo: z.string().describe("A git repository or a plain folder."),
  targets: z.array(z.string()).min(1),
  corpus: z.string().default("corpora/main"),
  agent: agentSchema,
  proposer: agentSchema.optional(),
  judge: modelSchema.optional(),
  budget: budgetSchema.prefault({}),
  caps: capsSchema.prefault({}),
  environment: environmentSchema.prefault({}),
  prices: z.record(z.string(), priceSchema).default({}),
});
export type Config = z.infer<typeof configSchema>;
