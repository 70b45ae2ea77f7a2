import { type Bundle, manifestSchema } from "../domain/bundle.ts";
import { type Digest, digestOf } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import { readTextFolder } from "./documents.ts";
import type { GenerationFiles } from "./generations.ts";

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

const isOfTrial = (path: string): boolean => path.startsWith("trials/");
