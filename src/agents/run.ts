import { type SingleAgent, stepsOf } from "../domain/agent.ts";
import type { Arm } from "../domain/arm.ts";
import type { Caps } from "../domain/budget.ts";
import type { Environment } from "../domain/environment.ts";
import { Excerpt } from "../domain/excerpt.ts";
import type { Host } from "../domain/project.ts";
import { type TranscriptEvent, withoutReasoning } from "../domain/transcript.ts";
import { FaultError } from "../domain/trial.ts";
import type { SessionReport } from "../gateway/account.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { Sandbox, SandboxExit } from "../sandbox/sandbox.ts";
import { adapterOf } from "./adapters.ts";
import { stepCommand } from "./launch.ts";
import { layoutFor } from "./layout.ts";
import { type NamedModel, namedModelsIn } from "./named-models.ts";
import { eventOutput, plainOutput, Recorder } from "./output.ts";
import { modelsOf } from "./version.ts";

/** Runs an arm's agent, all its steps, in a sandbox and through one gateway session. */
export type RunAgent = (request: AgentRequest, signal: AbortSignal) => Promise<AgentRun>;

export interface AgentRequest {
  trial: string;
  arm: Arm;
  prompt: string;
  /** A folder on this machine, with the targets already laid in. */
  workspace: string;
  environment: Environment;
  caps: Caps;
  /** A folder on this machine, to show read-only at /evidence. */
  evidence?: string;
  /** Called before each step's program runs. */
  onStart?(): void;
}

/** Bounded in size however much the agent printed. After an abort it holds what happened until then. */
export interface AgentRun extends SessionReport {
  transcript: TranscriptEvent[];
  answer: string;
  exitCode?: number;
  /** The limit of its sandbox that ended it, in words. */
  exceeded?: string;
  /** With the fault of a later step that could not start: if the agent changed one of these, it has failed instead. */
  settings?: string[];
  /** Bytes that tools gave back or, for a `command`, that it printed. */
  outputBytes: number;
}

const MOST_STDERR_BYTES = 8192;

interface StepContext {
  host: Host;
  sandbox: Sandbox;
  request: AgentRequest;
  namedModels: string[];
  recorder: Recorder;
  socket: string;
  signal: AbortSignal;
}

interface StepRun extends SandboxExit {
  agent: SingleAgent;
  answer: string;
  bytes: number;
  /** Whether its stream holds anything that a model said or did. */
  acted: boolean;
  /** The last error in its stream, and its stderr. */
  complaint: string;
  /** Why what ran is not the arm. */
  invalid?: string;
}

export function agentRunner({ host, sandbox, gateway }: { host: Host; sandbox: Sandbox; gateway: Gateway }): RunAgent {
  return async (request, cancelled) => {
    const { trial, arm, caps, environment } = request;
    const allowHosts = environment.allowHosts ?? [];
    const named = await namedModelsIn(request.workspace, arm.agent);
    const session = await gateway.open({
      trial,
      models: modelsOf(arm.agent),
      namedModels: namedByRepository(named, arm),
      caps,
      targets: arm.targets,
      allowHosts,
    });
    const [recorder, namedModels] = [new Recorder(), [...new Set(named.map(({ model }) => model))]];
    const signal = AbortSignal.any([cancelled, session.ended]);
    let runs: StepRun[];
    let report: SessionReport;
    try {
      runs = await runSteps({ host, sandbox, request, namedModels, recorder, socket: session.socket, signal });
    } finally {
      report = await session.close();
    }
    const last = runs.at(-1);
    const fault = last && !report.ending && harnessFault(last, runs.length === 1, report);
    return {
      ...report,
      ...(fault && { ending: { kind: "fault", cause: "harness", message: host.redact(fault) } }),
      ...(fault && runs.length > 1 && { settings: adapterOf(last.agent.kind).settings }),
      transcript: recorder.events(),
      answer: last?.answer ?? "",
      exitCode: last?.exitCode,
      exceeded: last?.exceeded,
      outputBytes: runs.reduce((sum, run) => sum + run.bytes, 0),
    };
  };
}

/** A target's choice of model may be a candidate's, which must not stop the run. OpenCode puts a provider first. */
function namedByRepository(named: NamedModel[], { agent, targets }: Arm): Record<string, string> {
  const laid = layoutFor(agent, targets);
  const own = named.filter(({ file }) => !(file in laid));
  return Object.fromEntries(
    own.flatMap(({ model, file }) => [model, model.replace(/^.*?\//, "")].map((id) => [id, file])),
  );
}

/** A step that does not end well is the last. */
async function runSteps(context: StepContext): Promise<StepRun[]> {
  const runs: StepRun[] = [];
  for (const step of stepsOf(context.request.arm.agent)) {
    if (context.signal.aborted) break;
    const known = { "{prompt}": context.request.prompt, "{answer}": runs.at(-1)?.answer.trimEnd() ?? "" };
    const prompt = step.prompt.replace(/\{(prompt|answer)\}/g, (name) => known[name as keyof typeof known]);
    const run = await runStep(step.agent, prompt, context);
    runs.push(run);
    if (run.exitCode !== 0 || run.invalid) break;
  }
  return runs;
}

async function runStep(agent: SingleAgent, prompt: string, context: StepContext): Promise<StepRun> {
  const { host, sandbox, request, namedModels, recorder } = context;
  const { workspace, onStart } = request;
  const command = await stepCommand(agent, prompt, { ...request, namedModels }, host);
  const read = adapterOf(agent.kind).events?.(agent);
  const invalid = new AbortController();
  const output = read ? eventOutput(recorder, read, (why) => invalid.abort(why)) : plainOutput(recorder);
  const stderr = new Excerpt(MOST_STDERR_BYTES);

  recorder.add({ type: "message", role: "user", text: prompt });
  const { exitCode, exceeded } = await sandbox
    .run(
      { ...command, workspace, gatewaySocket: context.socket, onStart, onStdout: output.write, onStderr: stderr.add },
      AbortSignal.any([context.signal, invalid.signal]),
    )
    .catch((error): SandboxExit => {
      // Thrown on, it would lose the record of what the agent did and spent.
      if (!(error instanceof FaultError)) throw error;
      invalid.abort(error.message);
      return {};
    });
  const { cutShort, ...printed } = output.end();
  // An arm that sets `maxTokens` may want the first words alone. A proposer never does.
  const wantsWhole = !agent.maxTokens || request.evidence !== undefined;
  const answer = withoutReasoning(printed.answer, { cutShort: cutShort && wantsWhole });
  const said = stderr.text().trim();
  const last = recorder.events().at(-1);
  // What a CLI says on stderr in a good run is its own chatter, and no evidence.
  if (said && (!read || exitCode)) recorder.note(`stderr: ${said}`);
  if (exitCode) recorder.note(`The agent exited with code ${exitCode}.`);

  const complaint = [last?.type === "note" && last.text, said].filter(Boolean).join("\n");
  return { agent, ...printed, answer, exitCode, exceeded, complaint, invalid: invalid.signal.reason };
}

function harnessFault(run: StepRun, isFirst: boolean, { usage, refused }: SessionReport): string | undefined {
  const { agent, exitCode, complaint, invalid } = run;
  if (invalid) return invalid;
  // A `command` need not call a model. Any other agent that has not reached one has done nothing that could be scored.
  if (agent.kind === "command" || exitCode === undefined || run.exceeded) return undefined;
  // A later step's prompt holds the work of those before it.
  if (refused && !isFirst) return undefined;
  // The gateway counts for the whole trial, so after the first step only the stream can tell.
  if (usage.turns && (isFirst || run.acted || exitCode === 0)) return undefined;
  return `${agent.kind} exited with code ${exitCode} before a model answered it${complaint ? `: ${complaint}` : "."}`;
}
