import { posix } from "node:path";
import { codeOf, wordsIn } from "./code.ts";

export interface Import {
  name: string;
  /** A package, or a path in the repository. */
  module: string;
}

const FORMS = [
  /^\s*from (?<module>[\w.]+) import (?<names>\([^)]*\)|.*)/gm,
  /^\s*import (?!type )(?<names>[\w\s,$*]*(?:\{[^}]*\})?)\s*from ["'](?<module>[^"']+)/gm,
  /(?<names>\{[^{}]*\}) = (?:require|await import)\(["'](?<module>[^"']+)/g,
  /^\s*use (?<module>[\w:]+)::(?<names>\{[^}]*\}|\w+);/gm,
];

/** What a file imports, but for types, which are gone when it runs. */
export function importsOf(path: string, content?: Buffer | string): Import[] {
  const code = codeOf(content);
  return FORMS.flatMap((form) => [...code.matchAll(form)]).flatMap(({ groups: { names = "", module = "" } = {} }) => {
    const place = /^\.\.?(\/|$)/.test(module) ? posix.join(posix.dirname(path), module) : module;
    return [...wordsIn(names.replace(/\b(as|type) +\w+/g, ""))].map((name) => ({ name, module: place }));
  });
}
