import { XMLParser } from "fast-xml-parser";

export interface TestCase {
  /** Every way in which a check may name it, the fullest first. */
  names: string[];
  status: "passed" | "failed" | "skipped";
  /** pytest reports a test that failed as it was marked to as skipped. */
  xfail: boolean;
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
  const owners = [attribute(element, "classname"), attribute(element, "file"), ...nested].filter(Boolean);
  const parts = children(element, "testcase");
  const failure = parts.find((part) => "failure" in part || "error" in part);
  return {
    names: [...owners.map((owner) => `${owner}::${name}`), name],
    status: failure ? "failed" : parts.some((part) => "skipped" in part) ? "skipped" : "passed",
    xfail: !failure && parts.some((part) => "skipped" in part && attribute(part, "type") === "pytest.xfail"),
    message: failure ? attribute(failure, "message") : "",
  };
}

const children = (element: Element, tag: string): Element[] => (Array.isArray(element[tag]) ? element[tag] : []);

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

// The parser's own decoding would also expand entities that a report declares.
const attribute = (element: Element, name: string): string =>
  (element[":@"]?.[name] ?? "").replace(/&(?:#(\d+|x[\da-f]+)|(\w+));/gi, (whole, code, entity) =>
    code ? String.fromCodePoint(Number(`0${code}`)) : (ENTITIES[entity] ?? whole),
  );
