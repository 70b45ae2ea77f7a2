import { messageOf, UserError } from "../../domain/errors.ts";
import type { Host, Project } from "../../domain/project.ts";
import { plural } from "../../domain/words.ts";
import { type Checkup, fail, isProblem, skip } from "../../loop/checkups/checkup.ts";
import { CHECKS, type CheckName } from "./checks.ts";
import { type DoctorOptions, Patient, Unmet } from "./patient.ts";

export type { DoctorOptions };

export interface Diagnosis {
  /** No check failed. */
  ok: boolean;
  checks: (Checkup & { name: CheckName })[];
}

/** Makes every check, whatever the others found. Without `live`, nothing is sent to a provider. */
export async function doctor(project: Project, host: Host, options: DoctorOptions): Promise<Diagnosis> {
  const patient = new Patient(project, host, options);
  const checks: Diagnosis["checks"] = [];
  for (const name of Object.keys(CHECKS) as CheckName[]) {
    if (name === "live" && !options.live) continue;
    const checkup = await CHECKS[name](patient).catch(fromError);
    options.signal.throwIfAborted();
    checks.push({ name, ...checkup });
  }
  return { ok: checks.every(({ status }) => status !== "fail"), checks };
}

export function describeDoctor({ ok, checks }: Diagnosis): string {
  const count = (status: Checkup["status"]): number => checks.filter((check) => check.status === status).length;
  const lines = checks.map((check) => {
    const head = `${(check.status === "fail" ? "FAIL" : check.status).padEnd(6)}${check.name.padEnd(10)}`;
    const text = isProblem(check) ? `${check.message.trim()}\nFix: ${check.fix}` : check.message;
    return head + text.replaceAll("\n", `\n${" ".repeat(head.length)}`);
  });
  const warnings = count("warn") > 0 ? `, with ${plural(count("warn"), "warning")}` : "";
  const isLive = checks.some(({ name }) => name === "live");
  const next = isLive ? "Next: evolve plan" : "Next: evolve plan, or evolve doctor --live for one small paid trial";
  const summary = ok ? `No check failed${warnings}.\n${next}` : `${plural(count("fail"), "check")} failed${warnings}.`;
  return [...lines, "", summary].join("\n");
}

function fromError(error: unknown): Checkup {
  if (error instanceof Unmet) return skip(error.message);
  if (error instanceof UserError) return fail(error.message, error.hint);
  return fail(
    messageOf(error),
    "Correct that cause. If it is a setup script, docs/environments.md says what it may use.",
  );
}
