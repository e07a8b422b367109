# Two to ten gateways on the bundled Redis, in front of a bank in the same namespace.
store:
  kind: bundled
  secret: { name: holdgate, key: REDIS_PASSWORD }
secrets: [holdgate]
autoscaling: { enabled: true }

networkPolicy:
  agents:
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: agents } }
  operators:
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } }
  upstreams:
    - { name: bank, podSelector: { matchLabels: { app: bank } } }

config:
  upstreams:
    bank: { url: "http://bank:9000" }
  meters:
    team_spend: { per: [principal.team], window: day, limit: 50 }
  tools:
    debit:
      upstream: bank
      route: POST /accounts/{account}/debits
      input:
        type: object
        required: [account, amount]
        properties:
          account: { type: string }
          amount: { type: integer, minimum: 1 }
      charges: { team_spend: args.amount }
  agents:
    alice: { key: "${ALICE_KEY}", attributes: { team: research } }
  operators:
    olga: { key: "${OLGA_KEY}", roles: [admin] }

files:
  rules.cedar: |
    @id("agents-may-debit")
    permit (principal, action == Action::"debit", resource);
