import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { type Json, jsonOf } from "../domain/json.ts";
import type { Model } from "../domain/model.ts";
import { withoutReasoning } from "../domain/transcript.ts";
import { BudgetSpent, FaultError, RequestRefused } from "../domain/trial.ts";
import type { SessionEnding } from "./account.ts";
import { FORMATS } from "./call.ts";
import { failureOf } from "./failures.ts";
import { type Format, object } from "./formats/format.ts";
import type { Session } from "./gateway.ts";
import { shortAlias } from "./host-proxy.ts";
import { apiOf } from "./providers.ts";

/**
 * One answer in plain text, without reasoning, and metered like an agent's. Throws `RequestRefused` if the prompt's
 * text is why there is none, `BudgetSpent`, or `FaultError` for any other failure.
 */
export async function askModel(session: Session, model: Model, prompt: string, signal: AbortSignal): Promise<string> {
  const format = formatFor(model);
  const ask = (question: string) => post(session.socket, format.question(model.model, question), signal);
  const { status, reply } = await ask(prompt);
  const body = object(jsonOf(reply));
  if (status === 200 && !body.error) return withoutReasoning(format.answer(body), { cutShort: format.cutShort(body) });

  const failure = failureOf(status, reply);
  const message = `${model.model} gave ${failure.message}`;
  // Servers word a refusal in many ways. One that takes a plain question has nothing against the key or the settings.
  if (failure.refusesText || (await ask("Say OK.")).status === 200) throw new RequestRefused(message);
  const ending: SessionEnding | undefined = session.ended.reason;
  if (ending?.kind === "budget") throw new BudgetSpent("The run's budget is spent.");
  if (ending?.kind === "fault") throw new FaultError({ cause: ending.cause, message: ending.message });
  throw new FaultError({ cause: "harness", message });
}

function formatFor(model: Model): Format {
  const api = apiOf(model);
  // Every compatible server has Chat, but these models of OpenAI's are served by Responses alone.
  if (api === "openai" && /^(gpt-|o\d|codex-)/.test(model.model) && /codex|-pro\b/.test(model.model)) {
    return FORMATS.responses;
  }
  return api === "anthropic" || api === "gemini" ? FORMATS[api] : FORMATS.chat;
}

async function post(socket: string, { path, body }: { path: string; body: Json }, signal: AbortSignal) {
  const alias = await shortAlias(socket);
  try {
    const headers = path === "/v1/messages" ? { "anthropic-version": "2023-06-01" } : {};
    const sent = request({ socketPath: alias.path, path, method: "POST", headers, agent: false, signal });
    // An error before the response rejects the wait for it, and a later one the reading of it.
    sent.on("error", () => {});
    const [response] = (await once(sent.end(JSON.stringify(body)), "response")) as [IncomingMessage];
    return { status: Number(response.statusCode), reply: await text(response) };
  } finally {
    await alias.close();
  }
}
