import { posix } from "node:path";
import { isMap, isScalar, parseDocument } from "yaml";
import { z } from "zod";
import { fieldsOf, splitFrontMatter } from "../domain/front-matter.ts";
import { isSkill } from "../domain/targets.ts";
import { clip } from "../domain/words.ts";

const NAME = /^(?=.{1,64}$)[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*$/u;
const PROSE = /^(name|description|when[-_]to[-_]use|compatibility)$/;
const metadataSchema = z.record(z.string(), z.string()).optional();

/** What an edit breaks in a file's front matter. Agents load files with flaws, so one that was there blocks no edit. */
export function frontMatterProblems(path: string, text: string, original?: string): string[] {
  const inherited = original === undefined ? new Map() : flawsOf(path, original);
  const problems = [...flawsOf(path, text)].flatMap(([flaw, problem]) => (inherited.has(flaw) ? [] : problem));
  const [was, is] = [fieldsOf(original ?? "").name, fieldsOf(text).name];
  // A skill without a name goes by its folder's, which the rules above hold a new name to.
  if (problems.length === 0 && was && was !== is) problems.push(`it changes the \`name\`, by which others call it.`);
  return problems.map((problem) => `${path}: ${problem}`);
}

/** Each problem under a key that stays the same while other lines change. */
function flawsOf(path: string, text: string): Map<string, string> {
  const { header } = splitFrontMatter(text);
  if (header === undefined && !isSkill(path)) return new Map();
  const { errors, contents } = parseDocument(header ?? "", { schema: "failsafe" });
  const problems = [
    ...(isSkill(path) ? skillProblems(path, text) : []),
    ...(isMap(contents) ? contents.items : []).flatMap(({ key, value }) => cutProblem(String(key), value) ?? []),
  ];
  const flaws = new Map(problems.map((problem) => [problem, problem]));
  // Claude Code's manual writes `argument-hint: [a] [b]`, which is no YAML.
  const error = errors.find(({ pos }) => !/(^|\n)argument-hint:.*$/.test(header?.slice(0, pos[0]) ?? ""));
  if (error) flaws.set("yaml", `its front matter is not valid YAML: ${error.message.split("\n")[0]}`);
  return flaws;
}

/** The rules of the Agent Skills specification. */
function skillProblems(path: string, text: string): string[] {
  const { name, description, compatibility, metadata } = fieldsOf(text);
  const folder = posix.basename(posix.dirname(path));
  return [
    splitFrontMatter(text).header === undefined && "it must open with YAML front matter between two lines of ---.",
    !(typeof name === "string" && NAME.test(name)) &&
      "its front matter needs a `name` of 1 to 64 lowercase letters, digits and single inner hyphens.",
    folder !== "." && name !== folder && `its \`name\` must be that of its folder, ${folder}.`,
    !(typeof description === "string" && description.trim()) && "its front matter needs a `description`.",
    [...String(description)].length > 1024 && "its `description` is longer than 1,024 characters.",
    compatibility !== undefined &&
      !(typeof compatibility === "string" && /^.{1,500}$/su.test(compatibility)) &&
      "its `compatibility` must be text of 1 to 500 characters.",
    !metadataSchema.safeParse(metadata).success && "its `metadata` must map keys to text.",
  ].filter((problem) => typeof problem === "string");
}

/** In unquoted text, YAML reads " #" as the start of a comment, and a first word with & or ! as an anchor or a tag. */
function cutProblem(key: string, value: unknown): string | undefined {
  if (!PROSE.test(key) || !isScalar(value) || value.type !== "PLAIN") return undefined;
  const lost = (value.comment && `#${value.comment}`) || (value.anchor && `&${value.anchor}`) || value.tag;
  return lost && `YAML drops "${clip(lost, 200)}" from its \`${key}\`. Put the value in quotes.`;
}
