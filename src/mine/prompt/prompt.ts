import type { Fix } from "../fix.ts";
import type { Declaration } from "./outline.ts";
import { revealer } from "./request.ts";
import type { Requirements } from "./requirements.ts";
import type { Surface } from "./surface.ts";

const MOST_DOC_CHARACTERS = 700;

/** Adds a docstring, less what quotes the change. */
type Described = (subject: string, doc?: string) => string;

/** The request, and then what the hidden tests require and rely on. */
export function promptOf(fix: Fix, request: string, { tests, surface }: Requirements): string {
  const reveals = revealer(fix);
  const described: Described = (subject, doc = "") => {
    const sentences = doc.split(/(?<=[.;]) /);
    const short = sentences.filter((_, at) => sentences.slice(0, at).join(" ").length < MOST_DOC_CHARACTERS);
    const told = short.filter((sentence) => !reveals(sentence)).join(" ");
    return told ? `${subject}: ${told}` : subject;
  };
  const cases = tests.map(({ title, doc, isNew, outcomes }) => {
    const expected = outcomes.length > 0 ? ` (expects ${quoted(outcomes)})` : "";
    return described(isNew ? title : `${title} (an existing test, changed)`, doc) + expected;
  });
  return [
    `${request}\n`,
    ...section("The tests that will judge your work require:", cases),
    ...section("They rely on these, which do not exist yet:", namesOf(surface, described)),
    ...section("They expect this wording:", surface.texts.map(quote)),
  ].join("\n");
}

function namesOf({ declared, extended, imported, files, words }: Surface, described: Described): string[] {
  const modulesOf = ({ name, owner }: Declaration): string[] =>
    owner ? [] : [...new Set(imported.filter((each) => each.name === name).map(({ module }) => module))];
  const undeclared = imported.filter(({ name }) => !declared.some((each) => !each.owner && each.name === name));
  return [
    ...declared.map((each) => {
      const signature = quote(fullName(each) + (each.parameters ? `(${each.parameters.join(", ")})` : ""));
      const modules = modulesOf(each);
      const place = modules.length > 0 ? `, imported from ${quoted(modules)}` : ` in ${each.path}`;
      return described(signature + place, each.doc);
    }),
    ...extended.map((each) => `the parameter ${quoted(each.parameters ?? [])} of ${quote(fullName(each))}`),
    ...undeclared.map(({ name, module }) => `${quote(name)}, imported from ${quote(module)}`),
    ...files.map((path) => `the file ${path}`),
    ...(words.length > 0 ? [`the keys or values ${quoted(words)}`] : []),
  ];
}

const section = (heading: string, items: string[]): string[] =>
  items.length > 0 ? [`${heading}\n${[...new Set(items)].map((item) => `- ${item}\n`).join("")}`] : [];

const fullName = ({ owner, name }: Declaration): string => (owner ? `${owner}.${name}` : name);
const quote = (text: string): string => (text.includes("`") ? `\`\` ${text} \`\`` : `\`${text}\``);
const quoted = (items: string[]): string => items.map(quote).join(", ");
