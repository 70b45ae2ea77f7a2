import { Refusal } from "../domain/errors.ts";

const MEASURE_AGAIN = "Run evolve with --overlay and the generation's overlay/ folder to measure it again.";

export class RecordRefusal extends Refusal {
  /** The cause alone, for telling of an apply that nobody has tried. */
  readonly reason: string;

  constructor(code: string, reason: string, hint: string) {
    super({ code, message: `${reason} Nothing was applied.`, hint });
    this.reason = reason;
  }
}

export const refusal = (code: string, cause: string, hint = MEASURE_AGAIN): RecordRefusal =>
  new RecordRefusal(code, cause, hint);
