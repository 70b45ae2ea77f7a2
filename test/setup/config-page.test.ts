import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { configSchema } from "../../src/domain/config.ts";

const PAGE = readFileSync(join(import.meta.dirname, "../../docs/config.md"), "utf8");
/** The text of each row's default, by its key. */
const ROWS = new Map([...PAGE.matchAll(/^\| `([^`]+)` \|([^|]*)\|/gm)].map(([, key, text]) => [key, text.trim()]));
/** These take the keys of `agent`, which the page lists once. */
const LIKE_AGENT = /^(agent|proposer|judge)(\.steps\[\]\.agent)?(\.engines\[\])?\./;

function keysOf(schema, path = "") {
  const inner = [
    ...Object.entries(schema.properties ?? {}).map(([key, each]) => [path ? `${path}.${key}` : key, each, true]),
    ...(schema.items ? [[`${path}[]`, schema.items]] : []),
    ...(schema.additionalProperties ? [[`${path}.NAME`, schema.additionalProperties]] : []),
  ];
  return inner.flatMap(([key, each, isKey]) => {
    const below = keysOf(each, key);
    return below.length > 0 || !isKey ? below : [{ key, fallback: each.default }];
  });
}

const KEYS = keysOf(z.toJSONSchema(configSchema, { io: "input", unrepresentable: "any" }));

test("docs/config.md has a row for every key of evolve.yaml, and for no other", () => {
  const keys = KEYS.map(({ key }) => key.replace(LIKE_AGENT, "agent."));
  expect(keys.filter((key) => !ROWS.has(key))).toEqual([]);
  const isKnown = (row) =>
    KEYS.some(({ key }) => key === row || [".", "[]."].some((joint) => key.startsWith(row + joint)));
  expect([...ROWS.keys()].filter((row) => !isKnown(row))).toEqual([]);
});

test("it gives the schema's defaults", () => {
  const plain = KEYS.filter(({ fallback }) => fallback !== undefined && typeof fallback !== "object");
  expect(plain.length).toBeGreaterThan(20);
  expect(plain.map(({ key }) => [key, ROWS.get(key)])).toEqual(
    plain.map(({ key, fallback }) => [key, `\`${fallback}\``]),
  );
});
