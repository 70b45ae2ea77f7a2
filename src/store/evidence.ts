import { existsSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { join } from "node:path";
import { writeDurably } from "./durable.ts";
import { layoutOf } from "./layout.ts";

/** Evidence holds transcripts and held-out results: it is owner-only, and git ignores it whatever the repository says. */
export async function protectEvidence(home: string): Promise<void> {
  const { evidence } = layoutOf(home);
  const rules = join(evidence, ".gitignore");
  if (!existsSync(rules)) await writeDurably(rules, "*\n");
  await chmod(evidence, 0o700);
}
