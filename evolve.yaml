# The example: a changelog skill that lacks some of a shop's house rules.
# Its model is simulated, so it needs no key and the dollars are not real.
repo: example/shop
targets: [".claude/skills/**/*.md"]
corpus: corpora/main
agent: { kind: builtin, provider: simulated, model: simulated-1 }
prices:
  simulated-1: { input: 3, output: 15 }
budget: { usd: 20, trials: 600 }
