import { Excerpt, MOST_CHUNKS, shortened } from "../domain/excerpt.ts";
import { type TranscriptEvent, withoutReasoning } from "../domain/transcript.ts";
import { plural } from "../domain/words.ts";
import type { ReadEvent, StreamEvent } from "./adapter.ts";

const MOST_ANSWER_BYTES = 2 ** 20;
/** Room for a line that carries an image. */
const MOST_LINE_BYTES = 16 * 2 ** 20;
const NEWLINE = 10;
const OPEN_BRACE = 123;

/** All that the program prints is its answer. */
export function plainOutput(recorder: Recorder) {
  const printed = new Excerpt(MOST_ANSWER_BYTES);
  return {
    write: printed.add,
    end() {
      const answer = printed.text();
      if (answer) recorder.add({ type: "message", role: "assistant", text: answer });
      return { answer, bytes: printed.bytes, acted: false, cutShort: false };
    },
  };
}

/** The program prints JSON lines, and its last message is its answer. */
export function eventOutput(recorder: Recorder, read: ReadEvent, onInvalid: (why: string) => void) {
  let answer = "";
  let bytes = 0;
  let acted = false;
  let cutShort = false;
  let fragments: Excerpt | undefined;

  function endMessage(): void {
    const text = fragments?.text();
    fragments = undefined;
    if (text) take({ type: "message", role: "assistant", text });
  }

  function take(event: StreamEvent): void {
    if (event.type === "invalid") onInvalid(event.text);
    else if (event.type === "cut") cutShort = true;
    else if (event.type === "fragment") {
      fragments ??= new Excerpt(MOST_ANSWER_BYTES);
      fragments.add(Buffer.from(event.text));
    } else {
      endMessage();
      if (event.type === "message" && event.role === "assistant") {
        answer = shortened(event.text, MOST_ANSWER_BYTES);
        cutShort = false;
      }
      if (event.type === "tool_result") bytes += Buffer.byteLength(event.text);
      acted ||= event.type !== "note";
      recorder.add(event);
    }
  }

  const write = lineSpleftoverFile(
    (line) => {
      try {
        for (const event of read(JSON.parse(line))) take(event);
      } catch {
        // The agent's own commands can write to this stream, so a line may be anything.
        recorder.note(`Not an event: ${shortened(line, 400)}`);
      }
    },
    (length) => {
      bytes += length;
      recorder.note(`An event of ${length} bytes was left out for size.`);
    },
  );
  return {
    write,
    end() {
      write(Buffer.of(NEWLINE));
      endMessage();
      return { answer, bytes, acted, cutShort };
    },
  };
}

/** Gives the lines that may be JSON objects. Unlike readline, it does not gather an endless line. */
function lineSpleftoverFile(
  onLine: (line: string) => void,
  onTooLong: (bytes: number) => void,
): (chunk: Buffer) => void {
  let parts: Buffer[] = [];
  let length = 0;
  let wanted = false;
  return (chunk) => {
    for (let start = 0; start < chunk.length; ) {
      const found = chunk.indexOf(NEWLINE, start);
      const end = found < 0 ? chunk.length : found;
      if (length === 0) wanted = chunk[start] === OPEN_BRACE;
      length += end - start;
      if (wanted && length <= MOST_LINE_BYTES) parts.push(chunk.subarray(start, end));
      if (parts.length > MOST_CHUNKS) parts = [Buffer.concat(parts)];
      if (found < 0) return;
      if (length > MOST_LINE_BYTES) onTooLong(length);
      else if (wanted) onLine(Buffer.concat(parts).toString());
      [parts, length, start] = [[], 0, end + 1];
    }
  };
}

const KIB = 1024;
/** Once a transcript is long, events keep only a little of their text: what the agent did outlasts what it saw. */
const LONG = { bytes: 4096 * KIB, textBefore: 64 * KIB, textAfter: 512 };
const FULL_BYTES = 12 * 1024 * KIB;
const LAST_EVENTS = 50;
/** Whatever reads a transcript may recurse into a call's input. */
const MOST_DEPTH = 50;

/** A transcript of bounded size. When it is full, the middle is left out. */
export class Recorder {
  private readonly first: TranscriptEvent[] = [];
  private readonly last: TranscriptEvent[] = [];
  private bytes = 0;
  private dropped = 0;

  add(whole: TranscriptEvent): void {
    const event = fitted(whole, this.bytes < LONG.bytes ? LONG.textBefore : LONG.textAfter);
    if (this.bytes < FULL_BYTES) {
      this.first.push(event);
      this.bytes += JSON.stringify(event).length;
    } else if (this.last.push(event) > LAST_EVENTS) {
      this.last.shift();
      this.dropped++;
    }
  }

  note(text: string): void {
    this.add({ type: "note", text });
  }

  events(): TranscriptEvent[] {
    const gap: TranscriptEvent = { type: "note", text: `${plural(this.dropped, "event")} left out for size.` };
    return [...this.first, ...(this.dropped > 0 ? [gap] : []), ...this.last];
  }
}

function fitted(event: TranscriptEvent, most: number): TranscriptEvent {
  if (event.type === "message" && event.role === "assistant") {
    return { ...event, text: shortened(withoutReasoning(event.text), most) };
  }
  if ("text" in event) return { ...event, text: shortened(event.text, most) };
  const name = shortened(event.name, LONG.textAfter);
  if (event.type === "skill") return { ...event, name };
  const input = JSON.stringify(event.input);
  return {
    ...event,
    name,
    ...(event.subject && { subject: shortened(event.subject, most) }),
    input: input.length > most || isNested(event.input, MOST_DEPTH) ? shortened(input, most) : event.input,
  };
}

const isNested = (value: unknown, depth: number): boolean =>
  typeof value === "object" &&
  value !== null &&
  (depth === 0 || Object.values(value).some((inner) => isNested(inner, depth - 1)));
