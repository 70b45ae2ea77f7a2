import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, relative } from "node:path";
import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { some } from "../domain/words.ts";
import { benchFiles, benchIds } from "../store/benches.ts";
import { openBlobs } from "../store/blobs.ts";
import { writeDurably, writeJson } from "../store/durable.ts";
import { layoutOf } from "../store/layout.ts";
import { type BenchQuote, describeQuote } from "./quote.ts";
import { benchJunit } from "./report/junit.ts";
import { benchMarkdown } from "./report/markdown.ts";
import { benchPage } from "./report/page.ts";
import { benchScreen } from "./report/screen.ts";
import type { BenchResult } from "./result.ts";
import { readBench } from "./result.ts";

/** Files to write beside those in the bench's own folder. */
export interface OutputOptions {
  markdown?: string;
  junit?: string;
}

export async function publish(
  result: BenchResult,
  project: Project,
  host: Host,
  options: OutputOptions,
): Promise<void> {
  const files = benchFiles(project.home, result.id);
  await writeJson(files.result, result);
  await writeDurably(files.summary, host.redact(benchMarkdown(result)));
  await writeAskedFor(result, host, options);
  await writeBenchReport(project.home, result).catch((err: unknown) =>
    host.log.warn(
      { err },
      `The result is kept, but not its report. \`evolve report --bench ${result.id}\` writes it again.`,
    ),
  );
}

/** These may be pipes or files that CI has opened, so they are written in place. */
export async function writeAskedFor(
  result: BenchResult,
  host: Host,
  { markdown, junit }: OutputOptions,
): Promise<void> {
  for (const [file, render] of [[markdown, benchMarkdown] as const, [junit, benchJunit] as const]) {
    if (!file) continue;
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, host.redact(render(result)));
  }
}

/** What the command prints. Its JSON is a whole result, so that `compare` can read a saved copy. */
export function outputOf(outcome: BenchResult | BenchQuote, home: string, cwd: string) {
  if ("dryRun" in outcome) return { result: outcome, text: describeQuote(outcome) };
  const files = outcome.id ? benchFiles(home, outcome.id) : undefined;
  const places = files ? `\n\nReport: ${relative(cwd, files.report)}\nEvery cell: ${relative(cwd, files.result)}` : "";
  return {
    result: { ...outcome, record: files?.result, report: files?.report },
    text: benchScreen(outcome) + places,
    exitCode: outcome.exitCode,
  };
}

export async function writeBenchReport(home: string, result: BenchResult, task?: string): Promise<void> {
  await writeDurably(
    benchFiles(home, result.id).report,
    await benchPage(result, { blobs: openBlobs(layoutOf(home).blobs), task }),
  );
}

/** Writes a stored bench's report again, and gives its path. */
export async function reportBench(home: string, number: string, task?: string): Promise<string> {
  const id = String(Number(number)).padStart(4, "0");
  const result = await readBench(benchFiles(home, id).result);
  if (!result) {
    const message = `There is no finished bench ${number}.`;
    throw new UserError({ code: "no-such-report", message, hint: await storedBenchesHint(home) });
  }
  await writeBenchReport(home, { ...result, id }, task);
  return benchFiles(home, id).report;
}

export async function storedBenchesHint(home: string): Promise<string> {
  const ids = (await benchIds(home)).filter((id) => existsSync(benchFiles(home, id).result)).reverse();
  return ids.length > 0 ? `The stored benches are: ${some(ids, 10)}.` : "Run `evolve bench` first.";
}
