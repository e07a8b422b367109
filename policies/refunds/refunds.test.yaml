agents:
  sales-agent: { groups: [sales] }

tests:
  - name: only support agents read and refund orders
    steps:
      - { agent: support-agent, call: get_order, args: { order: A-1 }, expect: committed }
      - { agent: sales-agent, call: get_order, args: { order: A-1 }, expect: { state: denied, rules: [] } }
      - { agent: sales-agent, call: refund, args: { order: A-1, amount: 100 }, expect: denied }

  - name: refunds stop at $2,000 a day
    start:
      spent: { daily_refunds: 190000 }
    steps:
      - { agent: support-agent, call: refund, args: { order: A-1, amount: 10000 }, expect: committed }
      - agent: support-agent
        call: refund
        args: { order: A-2, amount: 1 }
        expect: { state: denied, rules: [limit:daily_refunds], meters: { order_refunds: { A-2: 0 } } }
      - wait: 1d
      - { agent: support-agent, call: refund, args: { order: A-2, amount: 1 }, expect: committed }

  - name: and at $20,000 a month
    start:
      time: 2030-01-31 23:00
      spent: { monthly_refunds: 2000000 }
    steps:
      - agent: support-agent
        call: refund
        args: { order: A-1, amount: 1 }
        expect: { state: denied, rules: [limit:monthly_refunds] }
      - wait: 1h
      - { agent: support-agent, call: refund, args: { order: A-1, amount: 1 }, expect: committed }

  - name: a refund above $200 waits for a lead
    steps:
      - { agent: support-agent, call: refund, args: { order: A-1, amount: 20000 }, expect: committed }
      - agent: support-agent
        call: refund
        args: { order: A-2, amount: 20001 }
        expect: { state: pending, rules: [large-refund], sent: 1, meters: { daily_refunds: { held: 20001 } } }
      - { approve: lead, expect: { state: committed, sent: 2 } }

  - name: an order whose refund was rejected, or expired after 8 hours, can still be refunded
    steps:
      - { agent: support-agent, call: refund, args: { order: A-1, amount: 90000 }, expect: pending }
      - { reject: lead, expect: rejected }
      - { agent: support-agent, call: refund, args: { order: A-1, amount: 50000 }, expect: pending }
      - { wait: 8h, expect: { state: expired, meters: { daily_refunds: 0 } } }
      - { agent: support-agent, call: refund, args: { order: A-1, amount: 5000 }, expect: committed }

  - name: an order is never refunded twice
    steps:
      - agent: support-agent
        call: refund
        args: { order: A-1, amount: 2500 }
        times: 2
        expect: { state: committed, sent: 1, meters: { daily_refunds: 2500 } }
      - agent: support-agent
        call: refund
        args: { order: A-1, amount: 100 }
        expect: { code: idempotency_conflict }
      - {
          agent: support-agent,
          call: refund,
          args: { order: a-1, amount: 100 },
          expect: { code: invalid_arguments },
        }
      - wait: 400d
      - agent: support-agent
        call: refund
        args: { order: A-1, amount: 2500 }
        expect: { state: denied, rules: [limit:order_refunds], sent: 1 }

  - name: nor by two calls at once
    steps:
      - race:
          - { agent: support-agent, call: refund, args: { order: A-1, amount: 100 } }
          - { agent: support-agent, call: refund, args: { order: A-1, amount: 200 } }
        expect: { committed: 1, denied: 1, code: idempotency_conflict, sent: 1 }

  - name: nor after an answer was lost
    steps:
      - agent: support-agent
        call: refund
        args: { order: A-1, amount: 100 }
        upstream: timeout
        expect: in_doubt
      - wait: 3d
      - agent: support-agent
        call: refund
        args: { order: A-1, amount: 100 }
        expect: { state: in_doubt, sent: 1 }
