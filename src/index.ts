import type { Adapter } from "./agents/adapter.ts";
import type { ModuleCheck } from "./checks/kinds/module.ts";
import type { Provider } from "./domain/model.ts";
import type { Importer } from "./import/formats/importer.ts";

export type { AgentWork } from "./checks/kinds/module.ts";
export { openHost, openProject } from "./cli/open.ts";
export { type ApplyOptions, type ApplyResult, apply, rollback } from "./commands/apply.ts";
export { Refusal, UserError } from "./domain/errors.ts";
export type { Policy, PolicyInput } from "./domain/policy.ts";
export type { RunEvent } from "./domain/progress.ts";
export type { Host, Project } from "./domain/project.ts";
export type { PromotionRecord } from "./domain/record.ts";
export type { GateResult, GateSetupInput, GateTrial, Verdict } from "./domain/verdict.ts";
export { type Gate, openGate } from "./gate/gate.ts";
export { type GenerationResult, type LoopOptions, type LoopResult, runLoop } from "./loop/run.ts";
export type { Adapter, Importer, ModuleCheck, Provider };

/** The default export of a file under `modules` in evolve.yaml. Each key holds things by name. */
export interface EvolveModule {
  agents?: Record<string, Adapter>;
  checks?: Record<string, ModuleCheck>;
  importers?: Record<string, Importer>;
  providers?: Record<string, Provider>;
}
