import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { layoutFor } from "../../src/agents/layout.ts";
import { agentRunner } from "../../src/agents/run.ts";
import { agentSchema } from "../../src/domain/agent.ts";
import { openGateway } from "../../src/gateway/gateway.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { mockProvider } from "../support/provider.ts";
import { scratch, testHost } from "../support/scratch.ts";

export const SKILL = "---\nname: greet\ndescription: Use when asked for a greeting.\n---\nAlways greet in Welsh.\n";
export const PRICE = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };

/** A limiter that pays for this many requests. */
function purseFor(requests) {
  let held = 0;
  return { hold: async () => (held++ < requests ? { settle: async () => {} } : undefined) };
}

/** Runs an agent in a real sandbox, through the real gateway, against a scripted provider. */
export async function runAgent(spec, options = {}) {
  const { script, targets = {}, files = {}, prompt = "Write a greeting.", environment = {}, caps = {} } = options;
  const agent = agentSchema.parse(spec);
  const provider = await mockProvider(script);
  const host = testHost({ ...(options.keyless ? {} : provider.env), ...options.env });
  const sandbox = await openSandbox(host, { kind: options.sandbox ?? "bubblewrap" });
  const prices = options.keyless ? {} : { [agent.model]: PRICE, ...options.prices };
  const gateway = await openGateway({
    host,
    prices,
    limiter: purseFor(options.paidRequests ?? 1000),
    patience: { seconds: 0.5, unprovenSeconds: 0.5, backoffMs: 20, ...options.patience },
  });
  onTestFinished(() => gateway.close());

  const workspace = scratch({ ...files, ...layoutFor(agent, targets) });
  const evidence = options.evidence && scratch(options.evidence);
  const arm = { name: "arm", targets, agent, agentVersion: "test" };
  const run = await agentRunner({ host, sandbox, gateway })(
    { trial: "trial", arm, prompt, workspace, environment, caps, evidence },
    options.signal ?? new AbortController().signal,
  );
  return {
    ...run,
    requests: provider.requests,
    workspace,
    file: (path) => readFileSync(join(workspace, path), "utf8"),
    events: (type) => run.transcript.filter((event) => event.type === type),
  };
}
