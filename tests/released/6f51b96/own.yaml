models: [{model: openai/gpt-4o, price: {input: 2.5, output: 10}}]
tasks: [{source: tickets.csv, labels: [allow, escalate, deny]}]
system_prompt: [v1.txt, v2.txt]
