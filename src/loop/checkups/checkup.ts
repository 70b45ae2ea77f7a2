/** What one free check of a project found. A warning weakens the measurement, and a failure spoils it. */
export type Checkup = { status: "ok" | "skip"; message: string } | Problem;

export interface Problem {
  status: "warn" | "fail";
  message: string;
  fix: string;
}

export const ok = (message: string): Checkup => ({ status: "ok", message });
export const skip = (message: string): Checkup => ({ status: "skip", message });
export const warn = (message: string, fix: string): Problem => ({ status: "warn", message, fix });
export const fail = (message: string, fix: string): Problem => ({ status: "fail", message, fix });

export const isProblem = (checkup: Checkup): checkup is Problem => "fix" in checkup;
