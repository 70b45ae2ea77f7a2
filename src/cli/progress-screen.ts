import type { WriteStream } from "node:tty";

/** A stream with lines that stay at its foot, if it is a terminal. */
export interface Screen {
  terminal: boolean;
  /** Text that ends with a line break. It scrolls above the pinned lines. */
  write(text: string): void;
  /** Replaces the pinned lines. An empty list leaves no trace of them. */
  pin(lines: string[]): void;
}

const [WRAP_OFF, WRAP_ON] = ["\x1b[?7l", "\x1b[?7h"];
const eraseAbove = (rows: number): string => (rows > 0 ? `\r\x1b[${rows}A\x1b[J` : "");

/** No mode outlasts a write and the cursor is never hidden, so even SIGKILL leaves the terminal as it was. */
export function openScreen(stream: WriteStream, env: NodeJS.ProcessEnv): Screen {
  const terminal = Boolean(stream.isTTY) && env.TERM !== "dumb";
  let pinned: string[] = [];
  const draw = (text: string, lines: string[]): void => {
    // A line that wrapped would take more rows than are erased.
    const foot = lines.length > 0 ? `${WRAP_OFF}${lines.join("\n")}${WRAP_ON}\n` : "";
    stream.write(eraseAbove(pinned.length) + text + foot);
    pinned = lines;
  };
  return {
    terminal,
    write: (text) => draw(text, pinned),
    pin(lines) {
      if (terminal && lines.join("\n") !== pinned.join("\n")) draw("", lines);
    },
  };
}
