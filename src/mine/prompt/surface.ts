import { posix } from "node:path";
import type { Fix } from "../fix.ts";
import {
  addedCode,
  codeOf,
  type Declaration,
  docOfDeclaration,
  type ImportedName,
  importsOf,
  NAME,
  outlineOf,
  parameterName,
  STRING,
  stringsIn,
  wordsIn,
} from "./code.ts";

type FileDeclaration = Declaration & { path: string; doc?: string };

/** What a commit brings into being, and so what an agent could not guess. */
export interface Novelties {
  declared: FileDeclaration[];
  /** Functions that were there, with their new parameters alone. */
  extended: FileDeclaration[];
  /** The names of functions whose code changes. */
  rewritten: Set<string>;
  /** What the tests import for the first time, and the commit has a hand in. */
  imported: ImportedName[];
  files: string[];
  /** Words of the new source that the tests use too, and that the start state holds nowhere. */
  words: Set<string>;
  /** The fixed parts of the strings that the source gains. */
  strings: string[];
  oldSource: string;
  oldWords: Set<string>;
  newSource: string;
}

/** The novelties that some test code relies on. */
export interface Surface extends Pick<Novelties, "declared" | "extended" | "imported" | "files"> {
  /** Keys and values that no declaration accounts for. */
  words: string[];
  /** Messages and flags. */
  texts: string[];
}

const CONSTRUCTORS = ["__init__", "constructor"];
const PLACEHOLDER = /\$?\{[^}]*\}|%[a-z]/;
const REGEX_LITERAL = /(?<=\()\/((?:[^/\\\n]|\\.)+)\//g;
const TOKEN = /^[\w$][\w$./:-]{2,}$/;
const AS_KEY = new RegExp(String.raw`(?<=\.)${NAME}|(?<=[({,]\s*)${NAME}(?=\??: |=(?!=))`, "gu");

export async function noveltiesOf({ hidden, source, start }: Fix): Promise<Novelties> {
  const newSource = source.flatMap(addedCode).join("\n");
  const oldSource = source.map(({ before }) => codeOf(before)).join("\n");
  const addedWords = wordsIn(newSource);
  const keyOf = ({ owner, name }: Declaration): string => `${owner}.${name}`;
  // A declaration that moves to another file is not new.
  const old = source.flatMap(({ before }) => outlineOf(codeOf(before)));
  const now = source.flatMap(({ path, content }) => outlineOf(codeOf(content)).map((each) => ({ ...each, path })));
  const oldKeys = new Set(old.map(keyOf));
  const isOld = (each: Declaration): boolean => oldKeys.has(keyOf(each));
  const oldParameters = new Set(
    old.flatMap((each) => each.parameters?.map((one) => keyOf(each) + parameterName(one)) ?? []),
  );
  const unique = [...new Map(now.map((each) => [keyOf(each), each])).values()];

  const files = source.filter(({ before }) => before === "").map(({ path }) => path);
  const oldWords = wordsIn(oldSource);
  const modules = source.map(({ path, before, content }) => {
    const had = wordsIn(codeOf(before));
    return { path, gained: new Set([...wordsIn(codeOf(content))].filter((word) => !had.has(word))) };
  });
  const isNewThere = ({ name, module }: ImportedName): boolean =>
    modules.some(({ path, gained }) => gained.has(name) && (namesFile(module, path) || namesPackage(module, path)));
  const imported = hidden.flatMap(({ path, before, content }) => {
    const had = new Set(importsOf(path, before).map((each) => JSON.stringify(each)));
    return importsOf(path, content).filter((each) => !had.has(JSON.stringify(each)));
  });
  const declared = unique
    .filter((each) => !isOld(each))
    .map((each) => ({ ...each, doc: docOfDeclaration(each, source.find(({ path }) => path === each.path)?.content) }));
  const isDeclared = ({ name }: ImportedName): boolean => declared.some((each) => !each.owner && each.name === name);

  const strings = [...new Set(source.flatMap(({ content }) => stringsIn(codeOf(content))))];
  const oldStrings = new Set(stringsIn(oldSource));
  const gained = strings.filter((text) => !oldStrings.has(text)).flatMap((text) => text.split(PLACEHOLDER));
  const tests = hidden.flatMap(addedCode).join("\n");
  const shared = keysIn(tests).filter((word) => addedWords.has(word) || gained.includes(word));
  const known = await start.known(shared);
  return {
    declared,
    extended: withParameters(unique.filter(isOld), (one, each) => !oldParameters.has(keyOf(each) + parameterName(one))),
    rewritten: new Set(
      now.filter(({ body }) => body && !old.some((each) => each.body === body)).map(({ name }) => name),
    ),
    imported: imported.filter((each) => isDeclared(each) || isNewThere(each)),
    files,
    words: new Set(shared.filter((word) => !known.has(word))),
    strings: gained,
    oldSource,
    oldWords,
    newSource,
  };
}

/** Reads the text alone, in any language: it finds the usual forms, and `--prompts model` is there for the rest. */
export function surfaceOf(tests: string, novelties: Novelties): Surface {
  const code = tests.replace(STRING, '""');
  const [words, keys] = [wordsIn(code), new Set(keysIn(tests))];
  const isUsed = ({ name, owner }: Declaration): boolean =>
    owner ? (CONSTRUCTORS.includes(name) ? words.has(owner) : keys.has(name)) : words.has(name) || keys.has(name);
  // A field with a common name, in a new type that no test names, is the solution's own business.
  const isInner = ({ name, owner = "" }: Declaration): boolean =>
    novelties.oldWords.has(name) && !words.has(owner) && novelties.declared.some((each) => each.name === owner);
  const declared = novelties.declared.filter((each) => isUsed(each) && !isInner(each));
  const extended = withParameters(novelties.extended.filter(isUsed), (one, { path }) => isGiven(one, path, keys));
  const imported = novelties.imported.filter(({ name }) => words.has(name));
  const stated = wordsIn(
    [...declared, ...extended]
      .flatMap(({ name, parameters = [] }) => [name, ...parameters])
      .concat(imported.map(({ name }) => name))
      .join(" "),
  );
  const isLoaded = (path: string): boolean =>
    stringsIn(tests).some((text) => /[./]/.test(text) && namesFile(text, path)) ||
    new RegExp(`\\bimport .*\\b${stemOf(path)}\\b`).test(code);
  return {
    declared,
    extended,
    imported,
    files: novelties.files.filter(
      (path) =>
        /^[\w-]+$/.test(stemOf(path)) &&
        isLoaded(path) &&
        !declared.some((each) => each.path === path) &&
        !imported.some(({ module }) => namesFile(module, path)),
    ),
    words: [...keys].filter((key) => novelties.words.has(key) && !stated.has(key)),
    texts: expectedTexts(tests, novelties),
  };
}

/** Each function with the parameters that `keep` accepts, if any. */
function withParameters(functions: FileDeclaration[], keep: (parameter: string, of: FileDeclaration) => boolean) {
  return functions
    .map((each) => ({ ...each, parameters: each.parameters?.filter((one) => keep(one, each)) }))
    .filter(({ parameters }) => parameters?.length);
}

/** A parameter with a default is given by name, or not at all. Where none is named, any may be given by its place. */
function isGiven(parameter: string, path: string, keys: Set<string>): boolean {
  if (parameterName(parameter) === "") return false;
  return !path.endsWith(".py") || !parameter.includes("=") || keys.has(parameterName(parameter));
}

/** What code uses as a field, an option or a one-word string. Its own variables are none of these. */
function keysIn(code: string): string[] {
  const tokens = stringsIn(code).filter((text) => TOKEN.test(text));
  const ends = tokens.filter((text) => text.includes(".")).map((text) => text.slice(text.lastIndexOf(".") + 1));
  return [...new Set([...(code.replace(STRING, '""').match(AS_KEY) ?? []), ...tokens, ...ends])];
}

/** Strings and patterns of the tests that share a run of words with a string that the source gains. */
function expectedTexts(tests: string, { strings, oldSource }: Novelties): string[] {
  const patterns = [...tests.matchAll(REGEX_LITERAL)].map(([, pattern = ""]) => pattern.replaceAll("\\/", "/"));
  const gained = strings.join("\n");
  const isExpected = (text: string): boolean => {
    const plain = text.replace(/\\(\W)/g, "$1");
    const words = plain.split(/ |\.[*+]/).filter(Boolean);
    const size = Math.min(3, words.length);
    const runs = words.slice(size - 1).map((_, at) => words.slice(at, at + size).join(" "));
    const whole = strings.filter((piece) => /\w \w/.test(piece) && plain.includes(piece));
    const isWording = words.length > 1 || plain.startsWith("--") || patterns.includes(text);
    return (
      isWording && [...runs, ...whole].some((run) => run.length > 3 && gained.includes(run) && !oldSource.includes(run))
    );
  };
  return [...new Set([...stringsIn(tests), ...patterns])].filter(isExpected);
}

const isIndex = (path: string): boolean => /(^|\/)(index\.\w+|__init__\.py|lib\.rs|mod\.rs)$/.test(path);
const stemOf = (path: string): string => posix.parse(isIndex(path) ? posix.dirname(path) : path).name;

/** Whether a module's name, such as `a.b.c` or `../b/c.js`, ends as this file's path does. */
function namesFile(module: string, path: string): boolean {
  const stepsOf = (text: string): string[] =>
    text
      .replace(/\.([cm]?[jt]sx?|py|rs)$/, "")
      .split(/[./]|::/)
      .filter((step) => !["", "index", "__init__", "mod"].includes(step));
  const named = stepsOf(module).slice(-2);
  return named.length > 0 && `/${stepsOf(path).join("/")}`.endsWith(`/${named.join("/")}`);
}

/** Whether the file is an index of the package that a name such as `@scope/package` stands for. */
const namesPackage = (module: string, path: string): boolean =>
  isIndex(path) && module.startsWith("@") && path.split("/").includes(module.split("/")[1] ?? "");
