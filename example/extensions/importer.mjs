import { readFile } from "node:fs/promises";
import { basename } from "node:path";

/** @type {import("skill-evolve").EvolveModule} */
export default {
  importers: {
    // Each line of a .quiz file is `question = answer`.
    quiz: {
      names: ["*.quiz"],
      recognises: (file) => file.endsWith(".quiz"),
      async read(file) {
        const lines = (await readFile(file, "utf8")).trim().split(/\r?\n/);
        return lines.map((line, at) => ({
          where: `${file}:${at + 1}`,
          async map() {
            const [prompt, answer] = line.split(" = ");
            if (!prompt || !answer) throw new Error("expected `question = answer`");
            const task = { prompt, checks: [{ contains: answer }] };
            return { id: `${basename(file, ".quiz")}-${at + 1}`, task, lost: [] };
          },
        }));
      },
    },
  },
};
