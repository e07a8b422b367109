tests:
  - name: a team spends its budget exactly, and has a new one the next day
    start:
      spent: { team_spend: { research: 40 } }
    steps:
      - { agent: alice, call: debit, args: { account: acme, amount: 10 }, expect: committed }
      - agent: bob
        call: debit
        args: { account: globex, amount: 1 }
        expect: { state: denied, code: limit_exceeded, rules: [limit:team_spend], sent: 1 }
      - { agent: carol, call: debit, args: { account: acme, amount: 1 }, expect: committed }
      - { agent: bob, call: account, args: { account: acme }, expect: committed }
      - { wait: 12h, expect: { meters: { team_spend: { research: 0 } } } }
      - { agent: bob, call: debit, args: { account: globex, amount: 1 }, expect: committed }

  - name: one of two agents gets the last credit
    start:
      spent: { team_spend: { research: 49 } }
    steps:
      - race:
          - { agent: alice, call: debit, args: { account: acme, amount: 1 } }
          - { agent: bob, call: debit, args: { account: globex, amount: 1 } }
        expect: { committed: 1, denied: 1, sent: 1, meters: { team_spend: { research: 50 } } }

  - name: 256 debits race for a budget of 50
    steps:
      - race:
          - { agent: alice, call: debit, args: { account: acme, amount: 1 }, times: 128 }
          - { agent: bob, call: debit, args: { account: globex, amount: 1 }, times: 128 }
        expect: { committed: 50, denied: 206, rules: [limit:team_spend], sent: 50 }

  - name: an agent below trust 2 stops at 40
    start:
      spent: { team_spend: { support: 39 } }
    steps:
      - { agent: carol, call: debit, args: { account: acme, amount: 1 }, expect: committed }
      - agent: carol
        call: debit
        args: { account: acme, amount: 1 }
        expect: { state: denied, rules: [low-trust-ceiling] }
      - set: { trust: { carol: 2 } }
      - { agent: carol, call: debit, args: { account: acme, amount: 1 }, expect: committed }

  - name: a debit above 20 waits for finance, and keeps its credits meanwhile
    steps:
      - { agent: alice, call: debit, args: { account: acme, amount: 20 }, expect: committed }
      - agent: alice
        call: debit
        args: { account: acme, amount: 21 }
        as: large
        expect: { state: pending, rules: [large-debit], meters: { team_spend: { research: { held: 21 } } } }
      - { agent: bob, call: debit, args: { account: acme, amount: 10 }, expect: denied }
      - { approve: olga, of: large, expect: { state: committed, sent: 2 } }

  - name: an approval does not outlast a freeze
    steps:
      - { agent: alice, call: debit, args: { account: acme, amount: 30 }, expect: pending }
      - set: { freeze: { agents: [alice] } }
      - approve: olga
        expect: { state: denied, code: frozen, sent: 0, meters: { team_spend: { research: 0 } } }

  - name: a debit that the bank refuses costs nothing
    steps:
      - agent: alice
        call: debit
        args: { account: acme, amount: 5 }
        upstream: 402
        expect: { state: failed, meters: { team_spend: { research: 0 } } }

  - name: a lost answer is booked once the bank confirms the debit
    steps:
      - agent: alice
        call: debit
        args: { account: acme, amount: 5 }
        upstream: timeout
        reconcile: 200
        expect: { state: in_doubt, meters: { team_spend: { research: { held: 5 } } } }
      - wait: 1m
        expect: { state: committed, sent: 1, meters: { team_spend: { research: { committed: 5, held: 0 } } } }

  - name: a lost answer is given back when the bank has not heard of the debit in 10 minutes
    steps:
      - agent: alice
        call: debit
        args: { account: acme, amount: 5 }
        upstream: timeout
        reconcile: 404
        expect: in_doubt
      - { wait: 9m, expect: in_doubt }
      - { wait: 30m, expect: { state: failed, meters: { team_spend: { research: 0 } } } }
