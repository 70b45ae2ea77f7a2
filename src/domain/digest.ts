import { createHash } from "node:crypto";
import stringify from "safe-stable-stringify";
import { z } from "zod";

export const digestSchema = z.string().regex(/^[0-9a-f]{64}$/, "expected a SHA-256 digest");
export type Digest = z.infer<typeof digestSchema>;

export const digestOf = (content: string | Uint8Array): Digest => createHash("sha256").update(content).digest("hex");

/** Keys are sorted, so equal values have equal digests however they were built. */
export const digestOfJson = (value: object): Digest => digestOf(stringify(value));
