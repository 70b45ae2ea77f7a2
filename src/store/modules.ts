import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import { digestOf } from "../domain/digest.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import { apiSchema } from "../domain/model.ts";
import { loaded, type ModuleEntry } from "../domain/modules.ts";
import { parseInput } from "../domain/parse.ts";

const method = z.custom((value) => typeof value === "function", "expected a function");
const texts = z.array(z.string());
const named = (shape: z.ZodRawShape) => z.record(z.string().regex(/^\w[\w.-]*$/), z.looseObject(shape)).optional();

/** What `EvolveModule` requires, for modules that no compiler has checked. */
const moduleSchema = z.strictObject({
  agents: named({
    skillFolders: texts,
    instructionFiles: texts,
    options: texts,
    program: z.union([z.string(), z.object({ bin: z.string(), npmPackage: z.string(), userSetup: texts })]),
    launch: method,
  }),
  checks: named({ grade: method }),
  importers: named({ names: texts, recognises: method, read: method }),
  providers: named({ api: apiSchema, url: z.url() }),
});

/** Makes these files the modules of this process, in place of any that it had. */
export async function loadModules(files: readonly string[]): Promise<void> {
  const entries = (await Promise.all([...new Set(files)].map(entriesOf))).flat();
  for (const { section, name, file } of entries) {
    const twin = entries.find((other) => other.section === section && other.name === name && other.file !== file);
    const message = `${file} and ${twin?.file} both add ${section}.${name}.`;
    if (twin) throw new UserError({ code: "bad-module", message, hint: "Rename one of them." });
  }
  loaded.entries = entries;
}

async function entriesOf(file: string): Promise<ModuleEntry[]> {
  const failed = (error: unknown): never => {
    const hint = "Give an ES module that Node can run: see docs/extend.md.";
    throw new UserError({ code: "bad-module", message: `Cannot load the module ${file}: ${messageOf(error)}`, hint });
  };
  const digest = digestOf(await readFile(file).catch(failed));
  // With the digest in its URL, a process that runs for days sees an edit.
  const exported = await import(`${pathToFileURL(file)}?${digest}`).catch(failed);
  parseInput(moduleSchema, exported.default, `${file}: default export`);
  return Object.entries<object | undefined>(exported.default).flatMap(([section, values = {}]) =>
    Object.entries(values).map(([name, value]) => ({ section, name, value, file, digest })),
  );
}
