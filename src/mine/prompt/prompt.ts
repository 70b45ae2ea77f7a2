import { diffLines } from "diff";
import { pathMatcher } from "../../domain/targets.ts";
import { Dropped } from "../dropped.ts";
import { type Fix, RELEASE_NOTES } from "../fix.ts";
import type { History } from "../history.ts";
import { addedCode, type Declaration } from "./code.ts";
import type { TestRequirements } from "./requirements.ts";
import type { Surface } from "./surface.ts";

const MOST_DOC_CHARACTERS = 700;

/** The request, and then what the hidden tests require and rely on. */
export function promptOf(fix: Fix, request: string, { tests, surface }: TestRequirements): string {
  const reveals = revealer(fix);
  /** Adds a docstring, less what quotes the change. */
  const described = (subject: string, doc = ""): string => {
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

function namesOf(surface: Surface, described: (subject: string, doc?: string) => string): string[] {
  const { declared, extended, imported, files, words } = surface;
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

const TRAILER =
  /^\s*((?:[\w-]+-by|change-id|cc|refs?|pr-url): .*|(closes|fixes|resolves):? +(#\d+|https?:\S+)\.?|-{3,}|\(cherry picked .*)$/i;
const MERGE_SUBJECT = /^Merge (pull request|branch|remote-tracking|tag) .*/;
const FILLER =
  /\b(wip|fix(e[sd]|up)?|bugs?|bugfix|feat|chore|updat(e[sd]?)|changes?|tests?|issues?|init(ial)?|commit|clean(up)?|refactor|te?mp|done|misc|stuff|more|minor|small|add(ed|s)?|and|the|for|a)\b|[^\p{L}]/giu;
const LEAST_REVEALING_CHARACTERS = 8;
const MOST_MERGED = 10;
const MOST_MESSAGE_CHARACTERS = 4000;

/** What the authors said of a commit. A merge says little itself, so the commits that it brought in speak too. */
export async function messageOfFix({ commit }: Fix, history: History): Promise<string> {
  const merged = (await history.mergedMessages(commit)).slice(0, MOST_MERGED);
  const messages = [commit.message, ...merged].map((message) =>
    message
      .replace(MERGE_SUBJECT, "")
      .split(/\r?\n/)
      .filter((line) => !TRAILER.test(line))
      .join("\n")
      .replace(/ \(#\d+\)/g, ""),
  );
  // A merge or a squash often repeats the subject.
  const paragraphs = messages
    .flatMap((message) => message.split(/\n{2,}/))
    .map((text) => text.replace(/^\n+|\s+$/g, ""));
  return [...new Set(paragraphs)].filter(Boolean).join("\n\n").slice(0, MOST_MESSAGE_CHARACTERS);
}

/** The message and the release notes, less what quotes the change. Throws `Dropped` if they cannot be a prompt. */
export function requestFromMessage(fix: Fix, message: string, { tests, surface }: TestRequirements): string {
  const reveals = revealer(fix);
  if (reveals(message.split("\n")[0] ?? "")) throw new Dropped("revealing-message");
  const kept = [message, ...releaseNotesOf(fix).filter((note) => !message.includes(note))]
    .join("\n\n")
    .replace(/^```[\s\S]*?^```$/gm, (block) => (reveals(block) ? "" : block))
    .split(/\n{2,}/)
    .filter((paragraph, index) => index === 0 || !reveals(paragraph))
    .map((paragraph) => (reveals(paragraph) ? paragraph.split("\n")[0] : paragraph))
    .join("\n\n");
  if (kept.replace(FILLER, "") === "" && tests.length + surface.declared.length === 0)
    throw new Dropped("vague-message", kept);
  return `Make this change to the repository:\n\n${kept.trim()}`;
}

/** Gives a test of whether a text holds a line of code that the fix adds, however it is spaced. */
export function revealer({ source }: Fix): (text: string) => boolean {
  const squeezed = (text: string): string => text.replace(/\s/g, "");
  const lines = source
    .flatMap(addedCode)
    .filter((line) => !isSignature(line) && /[=(+*<>[]|^return /.test(line))
    .map((line) => squeezed(line).replace(/[;,{:]+$/, ""))
    .filter((line) => line.length >= LEAST_REVEALING_CHARACTERS && !/^[\w.]+\(\)?$/.test(line));
  return (text) => {
    const haystack = squeezed(text);
    return lines.some((line) => haystack.includes(line));
  };
}

/** A signature is what tests call, so a prompt may hold it. */
const isSignature = (line: string): boolean =>
  /^(export |pub |async )*(function|def|class|fn|func) [^{]*[{:]?$/.test(line);

const MOST_NOTE_CHARACTERS = 4000;
const isNote = pathMatcher(RELEASE_NOTES);
const FRONT_MATTER = /^---\r?\n[\s\S]*?^---\r?$/m;
const HEADING = /^(#+ .*|.*\r?\n[-=~^]{3,}|Unreleased)\r?$/gm;

/** What the commit tells its users of the change. */
function releaseNotesOf({ solution }: Fix): string[] {
  const notes = solution
    .filter(({ path }) => isNote(path))
    .map(({ before, content = "" }) => {
      const added = diffLines(before, String(content), { timeout: 1000 })?.filter((part) => part.added) ?? [];
      return added
        .map(({ value }) => value)
        .join("\n")
        .replace(FRONT_MATTER, "")
        .replace(HEADING, "")
        .trim();
    });
  // A release gathers the notes of many commits.
  return [...new Set(notes)].filter((note) => note && note.length <= MOST_NOTE_CHARACTERS);
}
