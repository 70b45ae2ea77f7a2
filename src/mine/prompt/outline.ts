import { blockAt, indentOf, NAME, STRING, wordsIn } from "./code.ts";

/** Something that a file declares outside the bodies of its functions. */
export interface Declaration {
  name: string;
  /** The class, interface or enum that it belongs to. */
  owner?: string;
  /** Only a function has them. */
  parameters?: string[];
  body?: string;
}

const MODIFIERS = String.raw`^\s*(?:(?:export|default|declare|abstract|pub(?:\(\w+\))?|public|private|protected|static|readonly|override|async|get|set) +)*`;
const starting = (pattern: string): RegExp => new RegExp(MODIFIERS + pattern.replace("NAME", () => `(${NAME})`), "u");

const TYPE = starting("(?:class|interface|(?:const )?enum|struct|trait|type|impl(?:<[^>]*>)?(?: \\S+ for)?) +NAME");
const FUNCTIONS = [
  starting(String.raw`(?:function\*?|def|fn|func(?: \([^)]*\))?) +NAME`),
  starting(String.raw`(?:(?:const|let|var) +|(?:module\.)?exports\.)NAME(?= = (?:async )?(?:function\b|\(.*=>|\($))`),
];
const METHOD = starting(String.raw`NAME\??(?=(?:<.*>)?\()`);
const VALUE = starting(String.raw`(?:(?:const|let|var) +|(?:module\.)?exports\.)?NAME\??(?=: | = |,$)`);
const ASSIGNED_FIELD = new RegExp(String.raw`\b(?:this|self)\.(${NAME})(?:: [^=\n]+)? = `, "gu");

/** Reads indentation alone, so that one reader serves the usual languages. `code` has no comments. */
export function outlineOf(code: string): Declaration[] {
  return declaredIn(code.split("\n"), undefined);
}

function declaredIn(lines: string[], owner: string | undefined): Declaration[] {
  const found: Declaration[] = [];
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const type = TYPE.exec(line)?.[1];
    const call = [...FUNCTIONS, ...(owner ? [METHOD] : [])].map((form) => form.exec(line)).find(Boolean);
    const value = owner || indentOf(line) === 0 ? VALUE.exec(line)?.[1] : undefined;
    if (!type && !call && !value) continue;

    const block = blockAt(lines, at);
    at += block.length - 1;
    if (type) found.push({ name: type, owner }, ...declaredIn(block.slice(1), type));
    else if (call) {
      const text = block.join("\n");
      const fields = [...text.matchAll(ASSIGNED_FIELD)].map(([, name = ""]) => ({ name, owner }));
      found.push(
        { name: call[1] ?? "", owner, parameters: parametersIn(text.slice(call[0].length)), body: text },
        ...fields,
      );
    } else if (value) found.push({ name: value, owner });
  }
  return found;
}

function parametersIn(text: string): string[] {
  const parameters = [""];
  let [depth, angles] = [0, 0];
  // Only a `<` that follows a name and comes before one opens type arguments.
  const tokens = new RegExp(`${STRING.source}|[-=]>|(?<angle>(?<=\\w)<(?=[\\w{[(]))|[^]`, "g");
  for (const { 0: token, groups } of text.slice(text.indexOf("(") + 1).matchAll(tokens)) {
    if (token === ")" && depth === 0) break;
    depth += Number(/^[([{]$/.test(token)) - Number(/^[)\]}]$/.test(token));
    angles = groups?.angle ? angles + 1 : Math.max(0, angles - Number(token === ">"));
    if (token === "," && depth === 0 && angles === 0) parameters.push("");
    else parameters[parameters.length - 1] += token;
  }
  return parameters
    .map((each) => each.replace(/\s+/g, " ").trim())
    .filter((each) => !/^(&?(mut )?self|cls|)$/.test(each));
}

export const parameterName = (parameter: string): string => [...wordsIn(parameter)][0] ?? "";
