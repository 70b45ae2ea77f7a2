import { type FrozenTest, type TestLine, testLineSchema } from "../domain/generation.ts";
import { isScored, type TrialResult } from "../domain/trial.ts";
import type { Gate } from "../gate/gate.ts";
import { replayTest } from "../gate/replay.ts";
import { writeDurably } from "../store/durable.ts";
import { openJournal, readJournal } from "../store/journal.ts";
import { unrunnableIn } from "../trial/unusable.ts";

/** A gate whose events are kept on disk. */
export interface TestLog {
  gate: Gate;
  lines: TestLine[];
  /** Writes the gate's new events, with the result that caused them. */
  save(ended?: { id: number; result: TrialResult }): Promise<void>;
  /** Closes the log without its last trials, if their checks could not run. The test resumes from before those. */
  rewind(): Promise<void>;
  close(): Promise<void>;
}

export async function openTestLog(file: string, test: FrozenTest): Promise<TestLog> {
  const lines = await readJournal(file, testLineSchema);
  const gate = replayTest(
    test,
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
    async rewind() {
      await journal.close();
      const kept = lines.slice(0, firstUnmeasured(lines));
      await writeDurably(file, kept.map((line) => `${JSON.stringify(line)}\n`).join(""));
    },
    close: journal.close,
  };
}

/** The line that issues the first of the trials since the last whose checks ran. */
function firstUnmeasured(lines: TestLine[]): number {
  const measured = lines.findLastIndex(({ result }) => result && isScored(result) && !unrunnableIn(result));
  const ids = lines.slice(measured + 1).flatMap(({ event }) => (event.type === "finished" ? event.id : []));
  const first = lines.findIndex(({ event }) => event.type === "issued" && ids.includes(event.trial.id));
  return first < 0 ? lines.length : first;
}
