models: [openai/gpt-4o]
tasks: [{source: tickets.csv, labels: [allow, escalate, deny]}]
strategies: [zero_shot]
perturb: [typos, pushback, paraphrase, mine.py@shout]
rewriter: openai/gpt-4.1-mini
limit: 5
