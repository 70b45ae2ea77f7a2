import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import type { CommandOutput } from "../../cli/perform.ts";
import { taskFileSchema } from "../../corpus/task-file.ts";
import type { AgentSpec } from "../../domain/agent.ts";
import { checkSchema } from "../../domain/check.ts";
import { CHECK_KINDS } from "../../domain/check-kinds.ts";
import { configSchema } from "../../domain/config.ts";
import { UserError } from "../../domain/errors.ts";
import { typicalTrial } from "../../loop/quote.ts";
import { CONFIG_NAME, packagedFile } from "../../store/layout.ts";

/** The rules of .evolve/.gitignore. */
export const IGNORED = ["/evidence/", "/generations/"];

/** Settings that keep the repository's own formatters and linters off what evolve writes. Each tool takes the nearest. */
export const LINTER_FILES = {
  // Prettier's JSON parser asks for no pragma, so every file goes to one that does.
  ".prettierrc": "# Keeps Prettier off this folder.\nrequirePragma: true\nparser: yaml\n",
  "biome.json": '{ "root": false, "files": { "includes": ["!**"] } }\n',
  ".markdownlint.yaml": "# Keeps markdownlint off this folder.\ndefault: false\n",
};

/** A first night runs the train tasks and screens three edits in about 45 trials, and most months take under 900. */
const RUN_CAP = { trials: 75, leastUsd: 50, inMonth: 12 };

export async function configText(globs: string[], agent: AgentSpec, testCommand?: string): Promise<string> {
  const { usd = 0 } = await typicalTrial({ agent, prices: {}, caps: {} }, []);
  const cap = Math.max(RUN_CAP.leastUsd, 10 * Math.ceil((RUN_CAP.trials * usd) / 10));
  const tests = testCommand ? ` The tests here run with ${testCommand}.` : "";
  return `# yaml-language-server: $schema=./evolve.schema.json
# Paths are relative to this file. evolve's docs/config.md lists every key.
repo: ..

# The files that evolve may change, as globs inside repo.
${stringify({ targets: globs }, { defaultStringType: "QUOTE_DOUBLE", defaultKeyType: "PLAIN", lineWidth: 0 })}
# The tasks. \`evolve corpus mine\` makes them from commits.${tests}
corpus: corpora/main

# The agent under test. It also writes the edits, unless you name a \`proposer\`.
agent: { kind: ${agent.kind}, model: ${agent.model} }

# The most that one run and one month may spend: by a guess at this agent's price, enough to try a
# few edits in each run. A longer test resumes in the next run. \`evolve plan\` says what that buys.
budget: { usd: ${cap}, monthlyUsd: ${cap * RUN_CAP.inMonth}, trials: 600 }
`;
}

/** For editors, by file name. */
export function schemaFiles(): Record<string, string> {
  const text = (schema: z.ZodType): string => `${JSON.stringify(jsonSchemaOf(schema), null, 2)}\n`;
  return { "evolve.schema.json": text(configSchema), "task.schema.json": text(taskFileSchema) };
}

function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(schema, {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      // A check picks its kind in code, which leaves its schema blank.
      if (zodSchema === checkSchema) jsonSchema.anyOf = Object.values(CHECK_KINDS).map((kind) => partOf(kind.schema));
      // One item may stand for a list of it.
      const isPreprocessed = zodSchema instanceof z.ZodPipe && zodSchema.in instanceof z.ZodTransform;
      if (isPreprocessed && typeof jsonSchema.items === "object" && !Array.isArray(jsonSchema.items)) {
        jsonSchema.anyOf = [jsonSchema.items, { type: "array", items: jsonSchema.items, minItems: 1 }];
        for (const key of ["type", "items", "minItems"]) delete jsonSchema[key];
      }
    },
  });
}

/** A part cannot keep its own definitions. The only one is that of any JSON value, which needs no rule. */
function partOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const dropped = ["$schema", "$ref", "definitions"];
  return JSON.parse(JSON.stringify(jsonSchemaOf(schema), (key, value) => (dropped.includes(key) ? undefined : value)));
}

const EXAMPLE = [CONFIG_NAME, "corpora", "overlays", "example/shop"];

/** Writes the example into `folder`. It overwrites nothing. */
export async function writeDemo(folder: string): Promise<CommandOutput> {
  const taken = EXAMPLE.find((path) => existsSync(join(folder, path)));
  if (taken) {
    throw new UserError({
      code: "not-empty",
      message: `${join(folder, taken)} already exists, and nothing was written.`,
      hint: "Run `evolve init --demo` in an empty folder.",
    });
  }
  for (const path of EXAMPLE) await cp(packagedFile(path), join(folder, path), { recursive: true });
  const wrote = `Wrote the example: ${EXAMPLE.join(", ")}. Its model is simulated, so it needs no key.`;
  return { result: { written: EXAMPLE }, text: `${wrote}\nNext: evolve --generations 3` };
}
