export const bytesOf = (text: string): number => Buffer.byteLength(text);

/** Keeps whole lines from both ends of `text` within `bytes`, and puts a note where the others were. */
export function shorten(text: string, bytes: number, note: (left: number) => string): string {
  if (bytesOf(text) <= bytes) return text;
  const lines = text.replace(/\n$/, "").split("\n");
  const kept = new Set<number>();
  let room = bytes - bytesOf(note(lines.length)) - 1;
  for (let turn = 0; turn < lines.length; turn++) {
    const at = turn % 2 === 0 ? turn / 2 : lines.length - (turn + 1) / 2;
    const size = bytesOf(lines[at] ?? "") + 1;
    // One huge line, such as a dump of a file, is passed over and does not end the search.
    if (size > bytes / 2) continue;
    if (size > room) break;
    kept.add(at);
    room -= size;
  }
  const gap = lines.findIndex((_line, at) => !kept.has(at));
  const shown = lines.flatMap((line, at) =>
    kept.has(at) ? [line] : at === gap ? [note(lines.length - kept.size)] : [],
  );
  return `${shown.join("\n")}\n`;
}
