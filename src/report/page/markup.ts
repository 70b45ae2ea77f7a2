import { printable } from "../../domain/words.ts";

/** Finished HTML. Outside this file only `html` can make one, so all other text is escaped on its way in. */
class Markup {
  constructor(readonly source: string) {}
}

export type { Markup };

/** Lists are joined, and `false` and `undefined` leave nothing, so that conditions need no `else`. */
export type Content = Markup | string | number | false | undefined | readonly Content[];

/** A template whose values are text. In an attribute, a value must be between double quotes. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  // Indentation is for the reader of the source, and would be most of a large page.
  return new Markup(parts.map((part, at) => part.replace(/\n\s*/g, "\n") + render(values[at])).join(""));
}

/** For evolve's own style sheets, in which an entity would not be read as one. */
export const styleElement = (css: string): Markup => new Markup(`<style>${css}</style>`);

function render(content: Content): string {
  if (content === undefined || content === false) return "";
  if (content instanceof Markup) return content.source;
  if (typeof content === "object") return content.map(render).join("");
  return printable(String(content)).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}
