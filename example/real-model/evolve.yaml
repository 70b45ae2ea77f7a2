targets:
  - AGENTS.md
corpus: tasks.jsonl
agent:
  kind: builtin
  provider: openai
  baseUrl: http://127.0.0.1:8080/v1
  model: smollm2-1.7b-instruct
  tools: false
proposer:
  kind: builtin
  provider: openai
  baseUrl: http://127.0.0.1:8080/v1
  model: smollm2-1.7b-instruct
  tools: false
budget:
  trials: 80
workers: 1
gate:
  costMetric: none
