import { isObject, type Json } from "../domain/json.ts";

// Readers for JSON of a shape that no one vouches for. What is missing or of another type reads as empty.

export const object = (value: unknown): Json => (isObject(value) ? value : {});

/** A lone object counts as a list of one, as it does for Gemini. */
export const objects = (value: unknown): Json[] => [value].flat().filter(isObject);

export const text = (value: unknown): string => (typeof value === "string" ? value : "");

export const amount = (value: unknown): number =>
  typeof value === "number" && value > 0 ? Math.min(value, 2 ** 32) : 0;

/** The first of these fields that is set. */
export const firstSet = (value: Json, fields: readonly string[]): string | undefined =>
  fields.find((field) => value[field] && !(Array.isArray(value[field]) && value[field].length === 0));

/** Every object in a value, leaving out those under the fields that hold a tool's own data. */
export function objectsWithin(value: unknown, skipped: readonly string[] = [], found: Json[] = []): Json[] {
  if (typeof value !== "object" || value === null) return found;
  if (isObject(value)) found.push(value);
  for (const [field, inner] of Object.entries(value))
    if (!skipped.includes(field)) objectsWithin(inner, skipped, found);
  return found;
}

export function stringsWithin(value: unknown, found: string[] = []): string[] {
  if (typeof value === "string") found.push(value);
  else if (typeof value === "object" && value) for (const inner of Object.values(value)) stringsWithin(inner, found);
  return found;
}
