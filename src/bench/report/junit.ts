import { XMLBuilder } from "fast-xml-parser";
import { describeChange, labelOf } from "../../domain/bench-metrics.ts";
import type { ArmVerdict, BenchResult, Cell } from "../result.ts";
import { describeDecision, describeScope } from "./sections.ts";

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
