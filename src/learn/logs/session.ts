import { createReadStream } from "node:fs";
import { execa } from "execa";
import { isObject, type Json, jsonOf } from "../../domain/json.ts";

/** What matters in a log, whichever CLI wrote it. */
export type SessionEvent =
  /** Two logs that share one of the `ids` are one session. The first id is the one that its copies have too. */
  | { type: "start"; ids: string[]; cwd: string; remote?: string; continued?: boolean }
  /** A person's turn. It has no text if it was a slash command or a plan. */
  | { type: "person"; text: string; at: string; id?: string }
  | { type: "agent"; text: string }
  | { type: "stopped" }
  | { type: "ran"; command: string; output: string; failed: boolean; at: string }
  | { type: "wrote"; text: string }
  | { type: "branch"; name: string }
  | { type: "pull"; number: number };

/** Reads the records of one log, in order. */
export type ReadRecord = (record: Json) => SessionEvent[];

/** A longer line holds an image or a dump. */
const MOST_LINE_BYTES = 8 * 2 ** 20;

/** Streams a log. A line that is torn, too long or no JSON is passed over. */
export async function* recordsOf(file: string): AsyncGenerator<Json> {
  let parts: Buffer[] = [];
  let bytes = 0;
  const add = (part: Buffer): void => {
    bytes += part.length;
    if (bytes <= MOST_LINE_BYTES) parts.push(part);
  };
  const endLine = (): Json[] => {
    const record = bytes <= MOST_LINE_BYTES && jsonOf(Buffer.concat(parts).toString());
    [parts, bytes] = [[], 0];
    return isObject(record) ? [record] : [];
  };
  for await (const chunk of chunksOf(file)) {
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; start = end + 1, end = chunk.indexOf(10, start)) {
      add(chunk.subarray(start, end));
      yield* endLine();
    }
    add(chunk.subarray(start));
  }
  yield* endLine();
}

async function* chunksOf(file: string): AsyncGenerator<Buffer> {
  if (!file.endsWith(".zst")) return yield* createReadStream(file);
  const zstd = execa("zstd", ["-dc", "--", file], { stdin: "ignore", buffer: { stdout: false } });
  try {
    yield* zstd.readable();
  } finally {
    zstd.kill();
  }
}
