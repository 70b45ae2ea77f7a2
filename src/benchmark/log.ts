import { type TestLine, testLineSchema } from "../domain/generation.ts";
import type { TrialResult } from "../domain/trial.ts";
import type { GateSetup } from "../domain/verdict.ts";
import type { Gate } from "../gate/gate.ts";
import { replayGate } from "../gate/replay.ts";
import { openJournal, readJournal } from "../store/journal.ts";

/** A gate whose events are kept on disk. */
export interface TestLog {
  gate: Gate;
  lines: TestLine[];
  /** Writes the gate's new events, with the result that caused them. */
  save(ended?: { id: number; result: TrialResult }): Promise<void>;
  close(): Promise<void>;
}

export async function openTestLog(file: string, setup: GateSetup): Promise<TestLog> {
  const lines = await readJournal(file, testLineSchema);
  const gate = replayGate(
    setup,
    lines.map(({ event }) => event),
  );
  const journal = await openJournal<TestLine>(file);
  return {
    gate,
    lines,
    save(ended) {
      const at = new Date().toISOString();
      const fresh = gate
        .log()
        .slice(lines.length)
        .map((event): TestLine => {
          const result = event.type !== "issued" && event.id === ended?.id ? ended.result : undefined;
          return { schemaVersion: 1, at, event, ...(result && { result }) };
        });
      lines.push(...fresh);
      return journal.append(...fresh);
    },
    close: journal.close,
  };
}
