import { z } from "zod";
import { type Digest, digestOf, digestSchema } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import { innerPathSchema } from "../domain/paths.ts";
import { readTextFolder } from "./documents.ts";
import type { GenerationFiles } from "./generations.ts";

/** manifest.json. Its own digest is the bundle's. */
export const manifestSchema = z.object({
  schemaVersion: z.literal(1),
  files: z.array(z.object({ path: innerPathSchema, bytes: z.int(), digest: digestSchema })),
  /** What was cut or left out to fit the limits. */
  dropped: z.array(z.string()),
});
export type Manifest = z.infer<typeof manifestSchema>;

/**
 * trials.json: the bundle's trials in brief, and their failures by cause, the most common first.
 * A cause has a `skill` if its tasks needed that one and it was not loaded.
 */
const findingsSchema = z.object({
  schemaVersion: z.literal(1),
  causes: z.array(z.object({ cause: z.string(), tasks: z.array(z.string()), skill: z.string().optional() })),
  /** The task whose start state the proposer works in. */
  copy: z.string().optional(),
  trials: z.array(
    z.object({
      folder: z.string(),
      task: z.string(),
      score: z.number(),
      usd: z.number().optional(),
      skills: z.array(z.string()),
      prompt: z.string(),
      answer: z.string(),
      feedback: z.string(),
    }),
  ),
});
export type Findings = z.infer<typeof findingsSchema>;

/** All that the proposer is told about past trials. */
export interface Bundle {
  digest: Digest;
  /** The text of each file, the manifest too. */
  files: Readonly<Record<string, string>>;
}

export const findingsOf = (bundle: Bundle): Findings =>
  findingsSchema.parse(JSON.parse(bundle.files["trials.json"] ?? ""));

export const bundleFolder = ({ bundle }: GenerationFiles, round: number): string =>
  round === 1 ? bundle : `${bundle}-${round}`;

/** The bundles that a generation or its record binds, by round. */
export function bundlesIn(
  files: GenerationFiles,
  { bundle, laterBundles = [] }: Pick<Generation, "bundle" | "laterBundles">,
) {
  return (bundle ? [bundle, ...laterBundles] : []).map((digest, at) => ({
    digest,
    folder: bundleFolder(files, at + 1),
  }));
}

/** Reads a staged bundle, and refuses one that differs from what `digest` binds, except by having been pruned. */
export async function readBundle(folder: string, digest: Digest): Promise<Bundle> {
  const files = await readTextFolder(folder);
  const { "manifest.json": manifest = "", ...rest } = files;
  const changed = (path: string): UserError =>
    new UserError({
      code: "bundle-changed",
      message: `The evidence bundle in ${folder} does not match its digest: ${path} was changed, added or removed.`,
      hint: "Restore the generation's folder, or delete it and run evolve again.",
    });
  if (digestOf(manifest) !== digest) throw changed("manifest.json");
  const listed = new Map(manifestSchema.parse(JSON.parse(manifest)).files.map((file) => [file.path, file.digest]));
  const isPruned = !Object.keys(rest).some(isOfTrial);
  for (const path of [...listed.keys(), ...Object.keys(rest)]) {
    if (isPruned && isOfTrial(path)) continue;
    if (rest[path] === undefined || digestOf(rest[path]) !== listed.get(path)) throw changed(path);
  }
  return { digest, files };
}

/** These are shortened to fit a bundle, and pruned when it is old. */
export const isOfTrial = (path: string): boolean => /^(trials|edits)\//.test(path);
