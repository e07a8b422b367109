apiVersion: v2
name: holdgate
description: A gateway that keeps concurrent AI agents inside their budgets, with Cedar rules judged against live state.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
keywords: [ai-agents, budget, cedar, gateway, mcp]
annotations:
  licenses: Apache-2.0
