import { namedPrograms, toolFor } from "../../corpus/named-programs.ts";
import type { Targets } from "../../domain/targets.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";

/** The entries of `environment.toolchain` that the instructions name, and that this machine can give a sandbox. */
export async function availableTools({ targets, sandbox }: { targets: Targets; sandbox: Sandbox }): Promise<string[]> {
  const named = [...new Set(namedPrograms(targets).flatMap((program) => toolFor(program) ?? []))].sort();
  const available = await Promise.all(
    named.map((tool) => sandbox.describe({ toolchain: [tool] }).then(Boolean, () => false)),
  );
  return named.filter((_, at) => available[at]);
}
