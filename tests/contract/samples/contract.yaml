goal: Move the billing tests to Vitest
doneCriteria:
  - the README explains how to run them          # prose: the judge decides
  - text: nothing imports jest                   # a command decides
    check: "! grep -rq jest packages/billing/src"
  - text: the config exists
    exists: packages/billing/vitest.config.ts
verifyCommand: pnpm vitest run packages/billing
allowEdit: [packages/billing/**]
evidence: [README.md, {run: pnpm ls vitest}]     # files and output that the judge is shown
askBefore: [git push, npm publish]
decisionStyle: prefer the smaller diff
judgeModel: {provider: anthropic, modelId: claude-sonnet-4-5}     # or sameModelJudge: true
maxTurns: 20
