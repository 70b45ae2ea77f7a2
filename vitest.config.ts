import { defineConfig } from "vitest/config";

const suite = (name, include, exclude, seconds) => ({
  test: { name, include, exclude, testTimeout: seconds * 1000, hookTimeout: seconds * 1000 },
});

export default defineConfig({
  test: {
    projects: [
      suite("quick", ["test/**/*.test.ts"], ["test/slow/**", "test/agent-clis/**", "**/node_modules/**"], 120),
      suite("slow", ["test/slow/**/*.test.ts"], [], 1200),
      suite("agents", ["test/agent-clis/*.test.ts"], [], 600),
    ],
  },
});
