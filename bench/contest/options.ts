import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { type Complete, openModel } from "./model.ts";

/** The flags that the contest and the measure of ideas share. */
export const COMMON = {
  url: { type: "string", default: "http://127.0.0.1:8080/v1" },
  model: { type: "string", default: "smollm3-3b" },
  python: { type: "string", default: "python3" },
  work: { type: "string", default: ".cache/contest" },
  parallel: { type: "string", default: "4" },
} as const;

export function modelOf({ url, model, work }: Record<keyof typeof COMMON, string>): Complete {
  mkdirSync(work, { recursive: true });
  return openModel(url, model, join(work, "completions.jsonl"));
}
