/** Removes keys from text that is about to be stored or printed. */
export type Redact = (text: string) => string;

const KEY_SHAPES = new RegExp(
  [
    /\bsk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}/,
    /\bAIza[\w-]{30,}/,
    /\b(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_)[A-Za-z0-9]\w{19,}/,
    /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
    /\bxox[abprs]-[\w-]{10,}/,
    /-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?/,
  ]
    .map((shape) => shape.source)
    .join("|"),
  "g",
);

export const REDACTED = "[redacted]";

// Local servers take placeholders such as "none", which are ordinary words elsewhere.
const SHORTEST_KEY = 8;

export function redactor(keys: readonly string[]): Redact {
  const hide = exactRedactor(keys);
  return (text) => hide(text).replace(KEY_SHAPES, REDACTED);
}

/** Removes these keys alone, and leaves text that only looks like one. */
export function exactRedactor(keys: readonly string[]): Redact {
  const secrets = keys.filter((key) => key.length >= SHORTEST_KEY);
  return (text) => secrets.reduce((rest, key) => rest.replaceAll(key, REDACTED), text);
}
