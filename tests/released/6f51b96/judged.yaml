models: [openai/gpt-4o]
tasks: [{source: desk.csv}]
strategies: [zero_shot, role_prompting]
limit: 6
