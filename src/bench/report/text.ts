import { XMLBuilder } from "fast-xml-parser";
import { describeChange, labelOf } from "../../domain/bench.ts";
import { clip } from "../../domain/words.ts";
import type { ArmVerdict, BenchResult, Cell } from "../result.ts";
import { notesOf } from "./notes.ts";
import { describeDecision, describeScope, type Section, sectionsOf } from "./sections.ts";

/** The first table gives the verdict's figures; the others only point to the report. */
const SCREEN_ROWS = { first: 20, others: 5 };

export function benchScreen(result: BenchResult): string {
  const tables = sectionsOf(result)
    .filter(({ detail }) => !detail)
    .map((section, place) =>
      screenTable(section, section.whole ? Infinity : place === 0 ? SCREEN_ROWS.first : SCREEN_ROWS.others),
    );
  return [[result.summary, ...notesOf(result)].join("\n"), ...tables].join("\n\n");
}

function screenTable({ title, head, rows, anchors }: Section, most: number): string {
  const linked = rows.slice(0, most).map((row, at) => (anchors?.[at] ? [...row, `report.html#${anchors[at]}`] : row));
  const lines = [head, ...linked].map((row) => row.map((text) => clip(text.replace(/\s+/g, " "), 80)));
  const widths = head.map((_name, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  const padded = lines.map((line) => line.map((text, column) => text.padEnd(widths[column] ?? 0)).join("  "));
  const more = rows.length > most ? [`and ${rows.length - most} more`] : [];
  return [title, ...[...padded, ...more].map((line) => `  ${line.trimEnd()}`)].join("\n");
}

/** So that it fits in a pull request's comment. */
const MARKDOWN_ROWS = 30;

export function benchMarkdown(result: BenchResult): string {
  const notes = notesOf(result).map((note) => `- ${plain(note)}`);
  const tables = sectionsOf(result)
    .filter(({ isPrivate }) => !isPrivate)
    .map(markdownTable);
  const parts = [`## evolve ${result.kind}`, `**${plain(result.summary)}**`, notes.join("\n")];
  return `${[...parts, ...tables].filter(Boolean).join("\n\n")}\n`;
}

function markdownTable({ title, head, rows }: Section): string {
  const line = (cells: string[]): string => `| ${cells.map(plain).join(" | ")} |`;
  const table = [line(head), `|${"---|".repeat(head.length)}`, ...rows.slice(0, MARKDOWN_ROWS).map(line)];
  const more = rows.length > MARKDOWN_ROWS ? `\n\nAnd ${rows.length - MARKDOWN_ROWS} more.` : "";
  return `### ${plain(title)}\n\n${table.join("\n")}${more}`;
}

/** A name can come from an agent, and must make no markup, link or mention. */
const plain = (text: string): string =>
  text
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ")
    .replace(/[\\`*_[\]<>|&~#$]/g, "\\$&")
    .replace(/@|:(?=\/\/)|www(?=\.)/gi, "$&&#8203;");

/**
 * A suite for each candidate. Its `verdict` case alone can fail, so the file agrees with the exit code: a
 * regression is a failure, and too little evidence an error. Each cell of score that is still open is skipped.
 */
export function benchJunit(result: BenchResult): string {
  const { kind, decision, summary, verdicts, cells } = result;
  const whole = { arm: `evolve ${kind}`, decision, reasons: [summary] };
  const suites = (kind === "ablate" || verdicts.length === 0 ? [whole] : verdicts).map((verdict) => {
    const own = cells.filter(({ arm }) => verdict === whole || arm === verdict.arm);
    const listed = own.filter(({ scope, metric }) => scope.kind === "corpus" || metric === "score");
    const testcase = [verdictCase(verdict), ...listed.map(cellCase)];
    const count = (key: string): number => testcase.filter((one) => key in one).length;
    const counts = { $failures: count("failure"), $errors: count("error"), $skipped: count("skipped") };
    return { $name: verdict.arm, $tests: testcase.length, ...counts, testcase };
  });
  const builder = new XMLBuilder({
    ignoreAttributes: false,
    attributeNamePrefix: "$",
    format: true,
    suppressBooleanAttributes: false,
  });
  const xml: string = builder.build({ testsuites: { $name: `evolve ${kind}`, testsuite: suites } });
  // XML 1.0 has no way to write these.
  return `<?xml version="1.0" encoding="UTF-8"?>\n${xml.replace(/[^\P{Cc}\n\t]|[\uFFFE\uFFFF]/gu, "\uFFFD")}`;
}

function verdictCase({ arm, decision, reasons }: ArmVerdict): object {
  const message = reasons.join(" ");
  const passed = decision === "improved" || decision === "no_regression";
  const ending = { [decision === "regression" ? "failure" : "error"]: { $type: decision, $message: message } };
  return { $classname: arm, $name: "verdict", ...(passed ? { "system-out": message } : ending) };
}

function cellCase(cell: Cell): object {
  const message = `${describeChange(cell)}, ${describeDecision(cell)}`;
  const isOpen = cell.decision === "unconfirmed" || cell.decision === "unmeasured";
  return {
    $classname: `${cell.arm} against ${cell.against}`,
    $name: `${describeScope(cell)}: ${labelOf(cell.metric)}`,
    ...(isOpen ? { skipped: { $message: message } } : { "system-out": message }),
  };
}
