import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, relative } from "node:path";
import type { CommandOutput } from "../cli/perform.ts";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { some } from "../domain/words.ts";
import { benchFiles, benchIds } from "../store/benches.ts";
import { openBlobs } from "../store/blobs.ts";
import { writeDurably, writeJson } from "../store/durable.ts";
import { layoutOf } from "../store/layout.ts";
import { diagnose } from "./diagnose.ts";
import { benchPage } from "./report/page.ts";
import { benchJunit, benchMarkdown, benchScreen } from "./report/text.ts";
import { type BenchResult, readBench } from "./result.ts";
import { tableOf } from "./table.ts";

export interface OutputOptions {
  cwd: string;
  /** Files to write beside those in the bench's own folder. */
  markdown?: string;
  junit?: string;
}

/** Stores a result that has an id, and gives what the command prints. `compare` can read a saved copy of its JSON. */
export async function publish(
  result: BenchResult,
  home: string,
  host: Host,
  options: OutputOptions,
): Promise<CommandOutput> {
  const files = result.id ? benchFiles(home, result.id) : undefined;
  if (files) {
    await writeJson(files.result, result);
    await writeDurably(files.summary, host.redact(benchMarkdown(result)));
    const warning = `The result is kept, but not its report. \`evolve report --bench ${result.id}\` writes it again.`;
    await writeBenchReport(home, result).catch((err: unknown) => host.log.warn({ err }, warning));
  }
  // These may be pipes or files that CI has opened, so they are written in place.
  for (const [file, render] of [[options.markdown, benchMarkdown] as const, [options.junit, benchJunit] as const]) {
    if (!file) continue;
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, host.redact(render(result)));
  }
  const { cwd } = options;
  const places = files ? `\n\nReport: ${relative(cwd, files.report)}\nAll figures: ${relative(cwd, files.result)}` : "";
  return {
    result: { ...result, record: files?.result, report: files?.report },
    text: benchScreen(result) + places,
    exitCode: result.exitCode,
  };
}

export async function writeBenchReport(home: string, result: BenchResult, task?: string): Promise<void> {
  const page = await benchPage(result, { blobs: openBlobs(layoutOf(home).blobs), task });
  await writeDurably(benchFiles(home, result.id).report, page);
}

/** Writes a stored bench's report again, and gives its path. */
export async function reportBench(home: string, number: string, task?: string): Promise<string> {
  const id = String(Number(number)).padStart(4, "0");
  const result = await readBench(benchFiles(home, id).result);
  if (!result) {
    const message = `There is no finished bench ${number}.`;
    throw new UserError({ code: "no-such-report", message, hint: await storedBenchesHint(home) });
  }
  // The first release stored no totals of what failed.
  const { rows } = tableOf(result).corpus;
  const diagnoses = result.arms.map((arm) => diagnose(arm, rows, result));
  await writeBenchReport(home, { ...result, id, diagnoses }, task);
  return benchFiles(home, id).report;
}

export async function storedBenchesHint(home: string): Promise<string> {
  const ids = (await benchIds(home)).filter((id) => existsSync(benchFiles(home, id).result)).reverse();
  return ids.length > 0 ? `The stored benches are: ${some(ids, 10)}.` : "Run `evolve bench` first.";
}
