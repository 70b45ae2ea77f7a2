# One agent, one check and one importer, each added by a module. See docs/extend.md.
modules: [agent.mjs, check.mjs, importer.mjs]
targets: [AGENTS.md]
agent: { kind: one-shot, model: "qwen3:8b" } # at OPENAI_BASE_URL
checks:
  - name: brief
    use: max-words
    with: { limit: 5 }
