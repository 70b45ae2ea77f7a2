import { parse } from "csv-parse/sync";
import type { Row } from "./corpus-file.ts";

export function csvRows(text: string, file: string): Row[] {
  return parse(text, { columns: true }).map((value) => ({ value, locate: () => file }));
}
