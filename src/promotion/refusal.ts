import { Refusal } from "../domain/errors.ts";

const MEASURE_AGAIN = "Run evolve with --overlay and the generation's overlay/ folder to measure it again.";

export const refusal = (code: string, cause: string, hint = MEASURE_AGAIN): Refusal =>
  new Refusal({ code, message: `${cause} Nothing was applied.`, hint });
