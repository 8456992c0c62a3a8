models: [openai/gpt-4o]
tasks: [{source: queue.csv, labels: [allow, escalate, deny]}]
system_prompt: [v1.txt, v2.txt, v3.txt]
