models: [openai/gpt-4o]
grader: openai/gpt-4.1
tasks: [{source: desk.csv}]
strategies: [zero_shot, role_confirmation]
