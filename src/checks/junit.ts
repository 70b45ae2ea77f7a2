import { XMLParser } from "fast-xml-parser";
import { withoutColour } from "./output.ts";

export interface TestCase {
  /** Every way in which a check may name it, the fullest first. */
  names: string[];
  /** The report's own `file`, `classname` and `name`. Each is empty where the runner gives none. */
  file: string;
  classname: string;
  title: string;
  status: "passed" | "failed" | "skipped";
  /** pytest reports a test that failed as it was marked to as skipped. */
  xfail: boolean;
  /** What the report says of a failure, with the error's class and the values compared. It may be empty. */
  message: string;
}

type Element = { ":@"?: Record<string, string> } & Record<string, unknown>;

const parser = new XMLParser({
  preserveOrder: true,
  ignoreAttributes: false,
  attributeNamePrefix: "",
  parseTagValue: false,
  trimValues: false,
  processEntities: false,
});

/** The cases of one JUnit report, or of several laid end to end. What cannot be parsed holds none. */
export function readJunit(xml: string): TestCase[] {
  try {
    return casesIn(parser.parse(xml), []);
  } catch {
    return [];
  }
}

/** One spelling for a test's name, so that `tests/test_a.py::Suite::test_b` is `tests.test_a.Suite.test_b`. */
export const plainName = (name: string): string => name.replace(/\.py(?=::)/, "").replace(/::|\/|#| > /g, ".");

function casesIn(elements: Element[], suites: string[]): TestCase[] {
  return elements.flatMap((element) => {
    if ("testcase" in element) return [testCase(element, suites)];
    const within = "testsuite" in element ? [...suites, attribute(element, "name")] : suites;
    return casesIn([...children(element, "testsuites"), ...children(element, "testsuite")], within);
  });
}

function testCase(element: Element, suites: string[]): TestCase {
  const name = attribute(element, "name");
  const nested = suites.map((_, from) => suites.slice(from).join(" > "));
  const [classname, file] = [attribute(element, "classname"), attribute(element, "file")];
  const owners = [classname, file, ...nested].filter(Boolean);
  const parts = children(element, "testcase");
  const failure = parts.find((part) => "failure" in part || "error" in part);
  return {
    names: [...owners.map((owner) => `${owner}::${name}`), name],
    file,
    classname,
    title: name,
    status: failure ? "failed" : parts.some((part) => "skipped" in part) ? "skipped" : "passed",
    xfail: !failure && parts.some((part) => "skipped" in part && attribute(part, "type") === "pytest.xfail"),
    message: failure ? withoutColour(messageOf(failure)) : "",
  };
}

function messageOf(failure: Element): string {
  const [type, message] = [attribute(failure, "type"), attribute(failure, "message")];
  const parts = [...children(failure, "failure"), ...children(failure, "error")];
  const body = decoded(parts.map((part) => part["#text"] ?? "").join("")).trim();
  // node:test wraps the error in one of its own, and pytest has the cause of a collection error in its trace alone.
  if (type === "testCodeFailure") return /^ {2}cause: (.*)/ms.exec(body)?.[1] ?? message;
  if (message === "collection failure") return [...body.matchAll(/^E +(.*)/gm)].at(-1)?.[1] ?? message;
  if (!message) return body;
  return /(Error|Exception)$/.test(type) && !message.startsWith(type) ? `${type}: ${message}` : message;
}

const children = (element: Element, tag: string): Element[] => (Array.isArray(element[tag]) ? element[tag] : []);

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

const attribute = (element: Element, name: string): string => decoded(element[":@"]?.[name] ?? "");

// The parser's own decoding would also expand entities that a report declares.
const decoded = (text: string): string =>
  text.replace(/&(?:#(\d+|x[\da-f]+)|(\w+));/gi, (whole, code, entity) =>
    code ? String.fromCodePoint(Math.min(Number(`0${code}`), 0x10ffff)) : (ENTITIES[entity] ?? whole),
  );
