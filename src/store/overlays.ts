import { type Overlay, REMOVED } from "../domain/overlay.ts";
import { readTextFolder, writeTextFolder } from "./exact.ts";

/** Reads a folder that mirrors the targets' paths. */
export async function readOverlay(folder: string): Promise<Overlay> {
  const files = Object.entries(await readTextFolder(folder));
  return Object.fromEntries(
    files.map(([path, text]) => (path.endsWith(REMOVED) ? [path.slice(0, -REMOVED.length), null] : [path, text])),
  );
}

export function writeOverlay(folder: string, overlay: Overlay): Promise<void> {
  const files = Object.entries(overlay).map(([path, text]) => (text === null ? [path + REMOVED, ""] : [path, text]));
  return writeTextFolder(folder, Object.fromEntries(files));
}
