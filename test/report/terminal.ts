import { execa } from "execa";
import { shellWord } from "../../src/domain/words.ts";
import { CLI } from "../support/cli.ts";

/** The built command on a real pseudo-terminal. `shown()` is all that it has sent there so far. */
export function onTerminal({ home, evolve }, ...args) {
  const command = `exec ${["node", CLI, ...args].map(shellWord).join(" ")}`;
  const env = { ...evolve.env, TERM: "xterm", SHELL: "/bin/sh" };
  const child = execa("script", ["-qefc", command, "/dev/null"], { cwd: home, env, extendEnv: false, reject: false });
  const chunks = [];
  child.stdout.on("data", (chunk) => chunks.push(chunk));
  return {
    ended: child.then(({ exitCode }) => exitCode),
    shown: () => Buffer.concat(chunks).toString(),
    type: (keys) => child.stdin.write(keys),
  };
}

/** The text that a terminal is left with. It knows only the codes that move up, erase below and switch wrapping. */
export function leftBy(output) {
  const rows = [""];
  for (const [index, piece] of output.split("\x1b").entries()) {
    const [code = "", up] = (index > 0 && /^\[(?:(\d+)A|J|\?7[hl])/.exec(piece)) || [];
    if (index > 0 && !code) throw new Error(`An unknown code reached the terminal: ${JSON.stringify(piece)}`);
    if (up) rows.splice(-1 - Number(up), Infinity, "");
    const [rest, ...next] = piece.slice(code.length).replaceAll("\r", "").split("\n");
    rows.push(rows.pop() + rest, ...next);
  }
  return rows.join("\n");
}
