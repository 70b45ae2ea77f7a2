import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { UserError } from "../../domain/errors.ts";
import { CONFIG_NAME, packagedFile } from "../../store/layout.ts";

const EXAMPLE = [CONFIG_NAME, "corpora", "overlays", "example/shop"];

/** Writes the example into `folder`. It overwrites nothing. */
export async function writeDemo(folder: string): Promise<{ written: string[] }> {
  const taken = EXAMPLE.find((path) => existsSync(join(folder, path)));
  if (taken) {
    throw new UserError({
      code: "not-empty",
      message: `${join(folder, taken)} already exists, and nothing was written.`,
      hint: "Run `evolve init --demo` in an empty folder.",
    });
  }
  for (const path of EXAMPLE) await cp(packagedFile(path), join(folder, path), { recursive: true });
  return { written: EXAMPLE };
}

export const describeDemo = ({ written }: { written: string[] }): string =>
  `Wrote the example: ${written.join(", ")}. Its model is simulated, so it needs no key.\nNext: evolve --generations 3`;
