targets: [AGENTS.md]
corpus: tasks.jsonl
agent:
  kind: builtin
  provider: openai
  baseUrl: http://127.0.0.1:8080/v1
  model: smollm3-3b
  tools: false
  temperature: 0
  maxTokens: 8
proposer:
  kind: builtin
  provider: openai
  baseUrl: http://127.0.0.1:8080/v1
  model: smollm3-3b
  tools: false
  temperature: 0.7
  maxTokens: 512
budget: { trials: 120 }
workers: 1
gate: { costMetric: none }
