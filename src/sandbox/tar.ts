import { createHash } from "node:crypto";
import type { Digest } from "../domain/digest.ts";

const BLOCK = 512;

/** The digest of a tar archive's names, modes, owners and contents, without its modification times. */
export async function digestOfTar(archive: AsyncIterable<Buffer>): Promise<Digest> {
  const hash = createHash("sha256");
  let [rest, content] = [Buffer.alloc(0), 0];
  for await (const chunk of archive) {
    rest = Buffer.concat([rest, chunk]);
    while (rest.length >= (content > 0 ? 1 : BLOCK)) {
      const part = rest.subarray(0, content || BLOCK);
      rest = rest.subarray(part.length);
      if (content > 0) content -= part.length;
      else {
        // A header has the size at byte 124, then the time, then a checksum that depends on the time.
        content = BLOCK * Math.ceil((Number.parseInt(part.toString("latin1", 124, 136), 8) || 0) / BLOCK);
        part.fill(0, 136, 156);
      }
      hash.update(part);
    }
  }
  return hash.digest("hex");
}
