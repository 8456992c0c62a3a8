models: [openai/gpt-4o]
tasks: [{task: mine.py@sums, args: {size: 4}}]
strategies: [zero_shot, chain_of_thought, mine.py@ask_twice]
epochs: 2
