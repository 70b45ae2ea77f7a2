import { parse } from "smol-toml";

export type Table = Record<string, unknown>;

/** The value of TOML that an agent wrote, if it is TOML. Integers stay apart from floats, for writing back. */
export function tomlOf(text: string): unknown {
  try {
    return parse(text.trim(), { integersAsBigInt: true });
  } catch {
    return undefined;
  }
}

export const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The table at a path of keys, or an empty one. */
export function tableAt(value: unknown, ...keys: string[]): Table {
  return keys.reduce<Table>((table, key) => (isTable(table[key]) ? table[key] : {}), isTable(value) ? value : {});
}
