import { expect, test } from "vitest";
import { mergeOverlays } from "../../src/propose/merge.ts";

test.each(["Do it.", "Do it.\n\n", "One.\r\nDo it."])("two additions to %j are merged", (base) => {
  const end = base.includes("\r") ? "\r\n" : "\n";
  const adding = (...lines) => ({ file: base + (base.endsWith("\n") ? "" : end) + lines.join(end) + end });
  expect(mergeOverlays({ file: base }, adding("A"), adding("B"))).toEqual(adding("A", "B"));
});
