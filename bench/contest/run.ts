import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import pLimit from "p-limit";
import { parse } from "yaml";
import { scoreOn } from "./check.ts";
import { type Corpus, type CorpusName, corpusOf } from "./corpora.ts";
import { openModel } from "./model.ts";
import { type Call, openProxy } from "./proxy.ts";
import { type Result, tableOf } from "./table.ts";
import { TOOLS } from "./tools.ts";

interface Finished {
  adopted: string[];
  calls: Call[];
}

const { values: options } = parseArgs({
  options: {
    url: { type: "string", default: "http://127.0.0.1:8080/v1" },
    model: { type: "string", default: "smollm3-3b" },
    python: { type: "string", default: "python3" },
    work: { type: "string", default: ".cache/contest" },
    parallel: { type: "string", default: "4" },
    tools: { type: "string", default: "evolve,gepa" },
    corpora: { type: "string", default: "gym,folders,coin,notices,orders" },
    seeds: { type: "string", default: "1" },
    calls: { type: "string", default: "80" },
    settings: { type: "string" },
  },
});
const { model, python } = options;
const allowance = Number(options.calls);
const settings = parse(options.settings ?? "{}");
mkdirSync(options.work, { recursive: true });
const complete = openModel(options.url, model, join(options.work, "completions.jsonl"));
const setup = `${model} ${allowance} ${options.settings ?? ""}`.match(/\w+/g)?.join("-") ?? "";

/** A tool's finished run is not repeated. Any other starts over, on the completions that were kept. */
async function resultOf(tool: string, name: CorpusName, seed: number): Promise<Result> {
  const folder = resolve(options.work, setup, `${name}-${tool}-${seed}`);
  const corpus = await corpusOf(name, seed, python);
  const file = join(folder, "finished.json");
  if (!existsSync(file)) writeFileSync(file, JSON.stringify(await play(tool, folder, corpus, seed), null, 2));
  const { adopted, calls }: Finished = JSON.parse(readFileSync(file, "utf8"));

  const scores: number[] = [];
  for (const text of [corpus.start, ...adopted]) scores.push(await scoreOn(complete, text, corpus));
  console.error(`${name}, ${tool}, seed ${seed}: ${scores.map((score) => score.toFixed(2)).join(" → ")}`);
  return { tool, corpus: name, seed, calls, scores };
}

async function play(tool: string, folder: string, corpus: Corpus, seed: number): Promise<Finished> {
  const runTool = TOOLS[tool];
  if (!runTool) throw new Error(`There is no tool ${tool}. There are: ${Object.keys(TOOLS).join(", ")}.`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const proxy = await openProxy({ complete, corpus, seed, allowance, log: join(folder, "calls.jsonl") });
  const job = { folder, url: proxy.url, model, python, seed, corpus, calls: allowance, settings };
  return { adopted: await runTool(job).finally(proxy.close), calls: proxy.calls };
}

const runs = options.corpora
  .split(",")
  .flatMap((corpus) =>
    options.tools.split(",").flatMap((tool) => options.seeds.split(",").map((seed) => ({ tool, corpus, seed }))),
  );
const results = await pLimit(Number(options.parallel)).map(runs, ({ tool, corpus, seed }) =>
  resultOf(tool, corpus as CorpusName, Number(seed)).catch((error: Error) => {
    console.error(`${corpus}, ${tool}, seed ${seed} failed: ${error.message.slice(-600)}`);
    process.exitCode = 1;
    return [];
  }),
);
console.log(tableOf(results.flat()));
