import { z } from "zod";
import type { CheckSpec } from "../../domain/check.ts";
import { literalRegex } from "../../domain/words.ts";
import { fromForeignRegex } from "./checks.ts";
import type { Importer, Mapped } from "./importer.ts";
import { idSchema, leftOut, listReader, present, type TaskSource } from "./source.ts";

const text = z.string().optional();
const texts = z.array(z.string()).optional();

const criteriaSchema = z.looseObject({
  target_file_modified: text,
  regex_in_target: text,
  regex_in_any: text,
  one_of_files_modified: texts,
  new_test_file_exists: text,
  test_assertion_added: text,
  min_test_count: z.int().optional(),
  preserves_public_api: texts,
  no_existing_test_removed: texts,
  transcript_contains_one_of: texts,
  no_file_write_before_audit: z.boolean().optional(),
});

const taskSchema = z.looseObject({
  id: idSchema,
  prompt: z.string(),
  category: text,
  notes: text,
  success_criteria: criteriaSchema,
});

export const agentConfig: Importer = {
  names: ["ab-trackb*.{yaml,yml}"],
  recognises: (file, text) => /\.ya?ml$/.test(file) && text.includes("success_criteria"),
  read: listReader(taskSchema, map),
};

function map(source: z.infer<typeof taskSchema>, { folder }: TaskSource): Mapped {
  const criteria = source.success_criteria;
  const base = folder.near(["../ab", ".", ".."], "fixture");
  // A task passes only if every criterion holds.
  const checks = Object.entries(checksOf(criteria)).flatMap(([name, check]) =>
    check ? [{ name, ...check, disqualifying: true }] : [],
  );
  return {
    id: source.id,
    task: {
      prompt: source.prompt,
      notes: source.notes,
      tags: present(source.category),
      ref: base ? undefined : "HEAD",
      checks,
    },
    files: base?.copy("fixture", "workspace") ?? [],
    lost: present(
      !base && "There is no ../ab/fixture/ or fixture/, so tasks start from your repository's HEAD.",
      criteria.regex_in_any && "`regex_in_any` searches the added lines, not whole files.",
      criteria.no_file_write_before_audit && "`no_file_write_before_audit` became a read before the first edit.",
      ...leftOut(taskSchema, source),
      ...leftOut(criteriaSchema, criteria),
    ),
  };
}

function checksOf(criteria: z.infer<typeof criteriaSchema>): Record<string, CheckSpec | undefined> {
  const { target_file_modified: target, new_test_file_exists: newTest, test_assertion_added: test } = criteria;
  const anyCase = (pattern: string): string => `(?i)${fromForeignRegex(pattern).replace(/^\(\?i\)/, "")}`;
  const ifSet = <Value>(value: Value | undefined, check: (value: Value) => CheckSpec) =>
    value && String(value) !== "" ? check(value) : undefined;
  const inFile = (file: string | undefined, check: object): CheckSpec => ({ file: file ?? "**", ...check });
  return {
    target_file_modified: ifSet(target, (changed) => ({ changed })),
    regex_in_target: ifSet(criteria.regex_in_target, (regex) => inFile(target ?? newTest, { matches: anyCase(regex) })),
    regex_in_any: ifSet(criteria.regex_in_any, (regex) => ({ in: "diff", matches: anyCase(regex) })),
    one_of_files_modified: ifSet(criteria.one_of_files_modified, (paths) => ({
      changed: paths.length > 1 ? `{${paths.join(",")}}` : paths,
    })),
    new_test_file_exists: ifSet(newTest, (changed) => ({ changed })),
    test_assertion_added: ifSet(test, (file) => ({ file, matches: anyCase("assert|(expect|test|it)\\(") })),
    min_test_count: ifSet(criteria.min_test_count, (min) =>
      inFile(newTest ?? test, { matches: anyCase("\\b(test|it|describe)\\s*\\("), min }),
    ),
    preserves_public_api: ifSet(criteria.preserves_public_api, (contains) => inFile(target, { contains })),
    no_existing_test_removed: ifSet(criteria.no_existing_test_removed, (contains) => inFile(target, { contains })),
    transcript_contains_one_of: ifSet(criteria.transcript_contains_one_of, (phrases) => ({
      in: "transcript",
      matches: anyCase(phrases.map(literalRegex).join("|")),
    })),
    no_file_write_before_audit: ifSet(criteria.no_file_write_before_audit, () => ({ step: "read", before: "edit" })),
  };
}
