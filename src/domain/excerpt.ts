/** Output can come a byte at a time, and each buffer costs some hundred bytes. More than this many are joined. */
export const MOST_CHUNKS = 4096;

/** The start and the end of any amount of output, in a fixed amount of memory. */
export class Excerpt {
  bytes = 0;
  private readonly half: number;
  private head: Buffer[] = [];
  private tail: Buffer[] = [];
  private tailBytes = 0;

  constructor(mostBytes: number) {
    this.half = Math.floor(mostBytes / 2);
  }

  readonly add = (chunk: Buffer): void => {
    const room = Math.max(0, this.half - this.bytes);
    this.bytes += chunk.length;
    if (room > 0) this.head.push(chunk.subarray(0, room));
    if (this.head.length > MOST_CHUNKS) this.head = [Buffer.concat(this.head)];
    if (room >= chunk.length) return;
    this.tail.push(chunk.subarray(room));
    this.tailBytes += chunk.length - room;
    if (this.tailBytes < 4 * this.half && this.tail.length <= MOST_CHUNKS) return;
    this.tail = [this.end()];
    this.tailBytes = Math.min(this.tailBytes, this.half);
  };

  text(): string {
    const left = this.bytes - 2 * this.half;
    const gap = left > 0 ? [Buffer.from(`\n[${left} bytes left out]\n`)] : [];
    return Buffer.concat([...this.head, ...gap, this.end()]).toString();
  }

  private end(): Buffer {
    return Buffer.concat(this.tail).subarray(-this.half);
  }
}

/** Unlike `slice`, this gives a copy, which does not keep the long text alive. */
export function shortened(text: string, mostBytes: number): string {
  if (Buffer.byteLength(text) <= mostBytes) return text;
  const excerpt = new Excerpt(mostBytes);
  excerpt.add(Buffer.from(text));
  return excerpt.text();
}
