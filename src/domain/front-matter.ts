const FRONT_MATTER = /^\uFEFF?---[ \t]*(|\r?\n[\s\S]*?)\r?\n---[ \t]*(?:\r?\n|$)/;

/** `header` is missing if there is none. It starts at the end of the first line, so its line numbers are the file's. */
export function splitFrontMatter(markdown: string): { header?: string; body: string } {
  const [whole = "", header] = FRONT_MATTER.exec(markdown) ?? [];
  return { header, body: markdown.slice(whole.length) };
}
