import { messageOf } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import { isConcluded } from "../report/subject.ts";
import { writeGenerationReport } from "../report/write.ts";
import type { RunContext } from "./context.ts";

/** The verdict is on disk by now, so a report that cannot be written is a note and no failure. */
export async function reportGeneration(loop: RunContext, generation: Generation): Promise<void> {
  if (!isConcluded(generation)) return;
  const { services } = loop;
  await writeGenerationReport(generation, loop, services.host.redact).catch((error: unknown) => {
    const again = `\`evolve report ${generation.id}\` writes it again.`;
    services.onEvent({ type: "note", text: `The verdict is kept, but not its report: ${messageOf(error)}\n${again}` });
  });
}
