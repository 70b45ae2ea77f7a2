import type { IncomingMessage, ServerResponse } from "node:http";
import { UserError } from "../domain/errors.ts";
import type { Model } from "../domain/model.ts";
import type { Account } from "./account.ts";
import { Denial, formatOf, readCall } from "./call.ts";
import { Exchange, type Services, type Upstream } from "./exchange.ts";
import { FORMATS } from "./formats/table.ts";
import type { Ending } from "./session.ts";

export type Desk = Services & { upstreamOf(model: Model): Promise<Upstream> };

/** Answers one request to a model's API. */
export async function serve(request: IncomingMessage, response: ServerResponse, account: Account, desk: Desk) {
  try {
    await pass(request, response, account, desk);
    const cap = account.meter.exceeded();
    if (cap) account.end({ kind: "cap", cap });
  } catch (error) {
    if (error instanceof Denial) {
      desk.host.log.debug({ trial: account.terms.trial, reason: error.message }, "refused a request");
      deny(request, response, error);
    } else if (error instanceof UserError) {
      account.end({ kind: "fault", cause: "key", message: `${error.message} ${error.hint}` });
    } else if (request.complete) {
      account.end({ kind: "fault", cause: "harness", message: desk.host.redact(`The gateway failed: ${error}`) });
    }
  }
  if (!response.headersSent && account.ending) deny(request, response, denialOf(account.ending));
}

async function pass(request: IncomingMessage, response: ServerResponse, account: Account, desk: Desk): Promise<void> {
  const call = await readCall(request, account.terms.models);
  const upstream = await account.clock.stoppedDuring(desk.upstreamOf(call.model));
  const cap = call.free ? undefined : account.meter.reached(account.underWay);
  if (cap) account.end({ kind: "cap", cap });
  if (account.ending || request.socket.destroyed) return;
  const turns = call.free ? 0 : 1;
  account.underWay += turns;
  await new Exchange(call, response, account, upstream, desk).run().finally(() => {
    account.underWay -= turns;
  });
}

/** 402 is the one status that no agent retries. What the provider said of a fault stays outside the sandbox. */
function denialOf(ending: Ending): Denial {
  if (ending.kind === "budget") return new Denial(402, "budget_spent", "The run's budget is spent.");
  if (ending.kind === "cap") return new Denial(402, "cap_reached", `The trial has reached its cap on ${ending.cap}.`);
  return new Denial(402, "trial_stopped", `The trial was stopped by a ${ending.cause} fault.`);
}

function deny(request: IncomingMessage, response: ServerResponse, { status, code, message }: Denial): void {
  const body = (formatOf(request) ?? FORMATS.anthropic).error(status, code, `evolve: ${message}`);
  response.writeHead(status, { "content-type": "application/json", "x-should-retry": "false" });
  response.end(JSON.stringify(body));
}
