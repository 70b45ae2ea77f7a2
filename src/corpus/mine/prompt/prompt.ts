import type { Fix } from "../fix.ts";
import type { Declaration } from "./outline.ts";
import { revealer } from "./request.ts";
import type { Requirements } from "./requirements.ts";
import type { Surface } from "./surface.ts";

const MOST_DOC_CHARACTERS = 800;

/** The request, and then what the hidden tests require and rely on. */
export function promptOf(fix: Fix, request: string, { tests, surface }: Requirements): string {
  const reveals = revealer(fix);
  const cases = tests.map(({ title, doc, isNew, outcomes }) => {
    const sentences = doc.slice(0, MOST_DOC_CHARACTERS).split(/(?<=[.;]) /);
    const told = sentences.filter((sentence) => !reveals(sentence)).join(" ");
    const expected = outcomes.length > 0 ? ` (expects ${quoted(outcomes)})` : "";
    return `${title}${isNew ? "" : " (an existing test, changed)"}${told && `: ${told}`}${expected}`;
  });
  return [
    `${request}\n`,
    ...section("The tests that will judge your work require:", cases),
    ...section("They rely on these, which do not exist yet:", namesOf(surface)),
    ...section("They expect this wording:", surface.texts.map(quote)),
  ].join("\n");
}

function namesOf({ declared, extended, imported, files, words }: Surface): string[] {
  const modulesOf = ({ name, owner }: Declaration): string[] =>
    owner ? [] : [...new Set(imported.filter((each) => each.name === name).map(({ module }) => module))];
  const undeclared = imported.filter(({ name }) => !declared.some((each) => !each.owner && each.name === name));
  return [
    ...declared.map((each) => {
      const signature = quote(fullName(each) + (each.parameters ? `(${each.parameters.join(", ")})` : ""));
      const modules = modulesOf(each);
      return modules.length > 0 ? `${signature}, imported from ${quoted(modules)}` : `${signature} in ${each.path}`;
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
