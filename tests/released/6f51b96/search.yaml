models: [openai/gpt-4o]
proposer: openai/gpt-4-turbo
tasks: [{source: inbox.csv, labels: [allow, escalate, deny]}]
system_prompt: v3.txt
budget_tokens: 200000
