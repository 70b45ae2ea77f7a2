import { shortened } from "../domain/excerpt.ts";
import { type TranscriptEvent, withoutReasoning } from "../domain/transcript.ts";
import { plural } from "../domain/words.ts";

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
