import { posix } from "node:path";
import { addedLines, type ChangedFile, type Fix } from "./fix.ts";

/** What a fix's hidden tests rely on, which an agent could not guess. */
export interface Surface {
  /** Functions, classes and constants that the tests use and the changed source declares. */
  names: { name: string; parameters: string; path: string; isNew: boolean }[];
  /** New source files that the tests load. */
  files: string[];
  /** New options and fields. */
  keys: string[];
  /** New messages and flags. */
  texts: string[];
}

const MOST_OLD_NAMES = 8;
const MOST_TEXTS = 8;
const MOST_CHARACTERS = 2 ** 20;

const STRING = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`\n]*`/g;
const COMMENT = new RegExp(
  String.raw`"""[^]*?"""|'''[^]*?'''|(${STRING.source})|/\*[^]*?\*/|(?<![:\\])//.*|(?<!\S)#(?!\w).*`,
  "g",
);
const NAME = String.raw`([\p{L}_$][\p{L}\p{N}_$]*)`;
const patterns = (...sources: string[]): RegExp[] =>
  sources.map(
    (source) =>
      new RegExp(
        source.replace("NAME", () => NAME),
        "gmu",
      ),
  );

const DECLARATIONS = patterns(
  String.raw`\b(?:function\*?|def|class|fn|func(?: \([^)\n]*\))?|struct|enum|trait|interface|type) +NAME`,
  "^(?:export |pub )?(?:const|let|var|static) +NAME",
  String.raw`^(?:(?:module\.)?exports\.|\w+\.prototype\.)?NAME(?=(?:: [^=\n]+)? = )`,
  String.raw`^[ \t]*(?:(?:async|static|get|set|public|private) )*(?!(?:if|for|while|switch|catch|function|constructor)\b)NAME(?= ?\([^()]{0,300}\)(?::[^{\n]+)? \{)`,
);
const PARAMETERS = /^(?:<[^>\n]*>)?(?: = (?:async )?(?:function ?)?)?\(((?:[^()]|\([^()]*\)){0,160})\)/;
const KEYS_GIVEN = patterns(String.raw`[(,]\s*NAME=(?!=)`, String.raw`[{,]\s*NAME: `);
const FIELDS_SET = patterns(String.raw`\b(?:this|self)\.NAME = `, String.raw`(?:^|[{,]) *NAME\??: `);
const FIELDS_READ = patterns(String.raw`\.NAME`);
const CALLS = patterns(String.raw`NAME\(`);
const WORDS = patterns("NAME");

/** Reads the text alone, in any language: it finds the usual forms, and `--prompts model` is there for the rest. */
export function surfaceOf({ hidden, source }: Pick<Fix, "hidden" | "source">): Surface {
  const tests = hidden.flatMap(addedCode).join("\n");
  const testCode = tests.replace(STRING, '""');
  const [used, called] = [found(WORDS, testCode), found(CALLS, testCode)];
  const before = source.map((file) => codeOf(file.before)).join("\n");
  const added = source.flatMap(addedCode).join("\n");
  const [oldNames, oldWords, addedWords] = [found(DECLARATIONS, before), found(WORDS, before), found(WORDS, added)];

  const declared = source.flatMap(declarationsOf).map((each) => ({ ...each, isNew: !oldNames.has(each.name) }));
  const unique = [...new Map(declared.reverse().map((each) => [each.name, each])).values()].reverse();
  const calledOld = (calls: Set<string>) => unique.filter(({ name, isNew }) => !isNew && calls.has(name));
  // New cases in a table call nothing themselves.
  const inFiles = calledOld(found(CALLS, hidden.map(({ content }) => codeOf(String(content))).join("\n")));
  const callsAny = unique.some(({ name }) => called.has(name));
  const old = callsAny || inFiles.length > MOST_OLD_NAMES ? calledOld(called) : inFiles;
  const names = [...unique.filter(({ name, isNew }) => isNew && used.has(name)), ...old.slice(0, MOST_OLD_NAMES)];
  const fieldsSet = found(FIELDS_SET, added);
  const keys = [
    ...found(KEYS_GIVEN, testCode),
    ...[...found(FIELDS_READ, testCode)].filter((key) => fieldsSet.has(key)),
  ];
  return {
    names,
    files: source
      .filter(({ path, before }) => before === "" && tests.includes(posix.parse(path).name))
      .map(({ path }) => path)
      .filter((path) => !names.some((each) => each.path === path)),
    keys: [...new Set(keys)].filter(
      (key) => addedWords.has(key) && !oldWords.has(key) && !names.some(({ name }) => name === key),
    ),
    texts: expectedTexts(tests, added, before),
  };
}

/** Strings of the tests that the new source holds, or that it builds from a template. */
function expectedTexts(tests: string, added: string, before: string): string[] {
  const stringsOf = (code: string): string[] => (code.match(STRING) ?? []).map((text) => text.slice(1, -1));
  const isPhrase = (text: string): boolean => /^--\w|\w{2} \w{2}/.test(text);
  const pieces = stringsOf(added)
    .flatMap((text) => text.split(/\$?\{[^}]*\}|%\w/))
    .filter(isPhrase);
  const isNew = (text: string): boolean =>
    !before.includes(text) && (added.includes(text) || pieces.some((piece) => text.includes(piece)));
  return [...new Set(stringsOf(tests))].filter((text) => isPhrase(text) && isNew(text)).slice(0, MOST_TEXTS);
}

/** The new lines of a file, without its comments. */
export const addedCode = ({ before, content }: ChangedFile): string[] =>
  addedLines(codeOf(before), codeOf(String(content ?? "")));

/** A signature is what tests call, so a prompt may hold it. */
export const isSignature = (line: string): boolean =>
  /^(export |pub |async )*(function|def|class|fn|func) [^{]*[{:]?$/.test(line);

function declarationsOf({ path, content }: ChangedFile): Omit<Surface["names"][number], "isNew">[] {
  const code = codeOf(String(content ?? ""));
  return DECLARATIONS.flatMap((pattern) =>
    [...code.matchAll(pattern)].map(({ 0: whole, 1: name = "", index }) => {
      const list = PARAMETERS.exec(code.slice(index + whole.length, index + whole.length + 300))?.[1];
      const isCall =
        / = \(/.test(code.slice(index + whole.length, index + whole.length + 4)) &&
        !/^[^\n]*=>/.test(code.slice(index));
      return {
        name,
        path,
        parameters: list === undefined || isCall ? "" : `(${list.replace(/\s+/g, " ").trim().replace(/,$/, "")})`,
      };
    }),
  );
}

/** Generated and binary files are left out. */
function codeOf(text: string): string {
  return text.length > MOST_CHARACTERS || text.includes("\0") ? "" : text.replace(COMMENT, "$1");
}

const found = (all: RegExp[], text: string): Set<string> =>
  new Set(all.flatMap((pattern) => [...text.matchAll(pattern)].map((match) => match[1] ?? "")));
