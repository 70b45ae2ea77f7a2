import { parse } from "smol-toml";
import { isObject, type Json } from "../domain/json.ts";

/** The value of TOML that an agent wrote, if it is TOML. Integers stay apart from floats, for writing back. */
export function tomlOf(text: string): unknown {
  try {
    return parse(text.trim(), { integersAsBigInt: true });
  } catch {
    return undefined;
  }
}

/** The table at a path of keys, or an empty one. */
export function tableAt(value: unknown, ...keys: string[]): Json {
  return keys.reduce<Json>((table, key) => (isObject(table[key]) ? table[key] : {}), isObject(value) ? value : {});
}
