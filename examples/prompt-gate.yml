# Fails a pull request unless its system prompt is shown to do no worse than the base branch's.
# Copy it to .github/workflows/, edit `env`, and add your provider's key as a secret. Set the
# repository variable PROMORAL to a path or a git URL from which pip can install promoral-inspect.
# It runs on every pull request, so that it can be a required check.
name: Prompt gate

on:
  pull_request:
  # A pull request can read the base branch's cache, so the baseline is bought here.
  push:
    branches: [main]
  # GitHub evicts a cache that is unread for 7 days, and its replies would be bought again.
  schedule:
    - cron: "17 4 * * 1,4"

permissions:
  contents: read
  pull-requests: write

env:
  PROMORAL: ${{ vars.PROMORAL }}
  MODEL: openai/gpt-4.1
  PROMPT: prompt.txt
  CASES: cases.csv
  LABELS: allow,escalate,deny
  BUDGET_TOKENS: 2000000

defaults:
  run:
    shell: bash

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2

      - name: See what has changed
        id: plan
        env:
          HAS_KEY: ${{ secrets.OPENAI_API_KEY != '' }}
        run: |
          cp "$PROMPT" baseline.txt
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            # A pull request is checked out as a merge, whose first parent is the base branch.
            git rev-parse --verify --quiet HEAD^1 > /dev/null
            if git diff --quiet HEAD^1 HEAD -- "$PROMPT"; then
              echo "$PROMPT has not changed, so there is nothing to check."
              exit 0
            elif git cat-file -e "HEAD^1:$PROMPT" 2> /dev/null; then
              git show "HEAD^1:$PROMPT" > baseline.txt
              cp "$PROMPT" candidate.txt
              echo compare=true >> "$GITHUB_OUTPUT"
            else
              echo "$PROMPT is new, so it has no baseline. It is swept, and passes."
            fi
          fi
          if [ "$HAS_KEY" != true ]; then
            echo "::error::There is no API key, as in a fork's pull request, so $PROMPT cannot be tested. Push this branch to the repository itself."
            exit 1
          fi
          if [ -z "$PROMORAL" ]; then
            echo "::error::Set the repository variable PROMORAL to a path or a git URL of promoral-inspect."
            exit 1
          fi
          echo sweep=true >> "$GITHUB_OUTPUT"

      - uses: actions/setup-python@v6
        if: steps.plan.outputs.sweep
        with:
          python-version: "3.12"
      - run: pip install "$PROMORAL"
        if: steps.plan.outputs.sweep
      - uses: actions/cache/restore@v5
        if: steps.plan.outputs.sweep
        with:
          path: logs
          key: promoral-logs-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: promoral-logs-

      - name: Buy the replies that the logs lack
        id: sweep
        if: steps.plan.outputs.sweep
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          COMPARE: ${{ steps.plan.outputs.compare }}
        run: |
          promoral sweep --model "$MODEL" --source "$CASES" --labels "$LABELS" \
            --system-prompt baseline.txt ${COMPARE:+--system-prompt candidate.txt} \
            --strategy zero_shot --budget-tokens "$BUDGET_TOKENS" --log-dir logs

      # Paid replies are kept even if the sweep stopped early.
      - uses: actions/cache/save@v5
        if: ${{ always() && steps.plan.outputs.sweep }}
        with:
          path: logs
          key: promoral-logs-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Compare
        id: compare
        if: steps.plan.outputs.compare
        # To let an undecided result through, end the command with: || [ $? = 3 ]
        run: >
          promoral compare logs --baseline baseline --candidate candidate --model "$MODEL"
          --junit gate.xml --markdown gate.md

      - name: Comment on the pull request
        if: ${{ !cancelled() && hashFiles('gate.md') }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
        run: gh pr comment "$PULL_REQUEST" --body-file gate.md
