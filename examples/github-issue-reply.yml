# Save as .github/workflows/answer-issues.yml. It answers a new issue that shows a fault or an error of CUDA's.
# Anyone can write an issue, so its text goes from the event's file to cudadoctor as data. Never put
# ${{ github.event.issue.body }} or the title into a `run` line: GitHub would paste it into the script.
name: Answer CUDA issues
on:
  issues:
    types: [opened]
permissions: {}

jobs:
  answer:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      issues: write
    steps:
      - name: Install cudadoctor
        env:
          SOURCE: ${{ vars.CUDADOCTOR_SOURCE }} # a repository variable: git+URL@commit
        run: pipx install "$SOURCE"
      - name: Judge the text
        run: |
          jq -r '.issue.title, .issue.body // ""' "$GITHUB_EVENT_PATH" > issue.txt
          cudadoctor check --from issue.txt --format json > answer.json || true
          if jq -e '.status == "error" or any(.causes[]?; .family != "harmless")' answer.json; then
            cudadoctor check --from issue.txt --format markdown > reply.md || true
          fi
      - name: Reply
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.issue.number }}
        run: if [ -s reply.md ]; then gh issue comment "$NUMBER" --body-file reply.md; fi
