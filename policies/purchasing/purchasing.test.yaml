agents:
  visitor: { attributes: { team: facilities } }

start:
  time: 2030-01-07 10:00 # A Monday, in Berlin.
  facts: { bank_verified: { acme: true } }

tests:
  - name: only buyers order, and an order costs the sum of its lines
    steps:
      - agent: buyer
        call: place_order
        args: &small
          vendor: acme
          items:
            - { sku: P-1, category: office, qty: 10, unit_price: 450 }
            - { sku: P-2, category: software, qty: 2, unit_price: 9900 }
        expect: { state: committed, meters: { team_purchases: { facilities: 24300 } } }
      - { agent: visitor, call: place_order, args: *small, expect: { state: denied, rules: [] } }

  - name: a team orders at most 50,000.00 a month
    start:
      spent: { team_purchases: { facilities: 4975700 } }
    steps:
      - { agent: buyer, call: place_order, args: *small, expect: committed }
      - {
          agent: buyer,
          call: place_order,
          args: *small,
          expect: { state: denied, rules: [limit:team_purchases] },
        }

  - name: one line in another category refuses the whole order
    steps:
      - agent: buyer
        call: place_order
        args:
          vendor: acme
          items:
            - { sku: P-1, category: office, qty: 1, unit_price: 450 }
            - { sku: G-1, category: gift-cards, qty: 1, unit_price: 5000 }
        expect: { state: denied, rules: [allowed-categories], sent: 0 }

  - name: orders go out in business hours only
    steps:
      - wait: 2030-01-11 08:59
      - { agent: buyer, call: place_order, args: *small, expect: { state: denied, rules: [business-hours] } }
      - wait: 1m
      - { agent: buyer, call: place_order, args: *small, expect: committed }
      - wait: 2030-01-11 16:59
      - { agent: buyer, call: place_order, args: *small, expect: committed }
      - wait: 1m
      - { agent: buyer, call: place_order, args: *small, expect: { state: denied, rules: [business-hours] } }
      - wait: 2030-01-12 10:00 # Saturday
      - { agent: buyer, call: place_order, args: *small, expect: { state: denied, rules: [business-hours] } }

  - name: a vendor's bank details must be confirmed, and fresh
    steps:
      - { wait: 7d, expect: { facts: { bank_verified: { acme: stale } } } }
      - { agent: buyer, call: place_order, args: *small, expect: { state: denied, rules: [verified-vendor] } }
      - agent: buyer
        call: check_vendor
        args: { vendor: acme }
        upstream: { body: { bank_verified: false } }
        expect: committed
      - { agent: buyer, call: place_order, args: *small, expect: { state: denied, rules: [verified-vendor] } }
      - agent: buyer
        call: check_vendor
        args: { vendor: acme }
        upstream: { body: { bank_verified: true } }
        expect: committed
      - { agent: buyer, call: place_order, args: *small, expect: committed }

  - name: an unknown vendor gets no order
    steps:
      - agent: buyer
        call: place_order
        args: { <<: *small, vendor: globex }
        expect: { state: denied, rules: [verified-vendor], facts: { bank_verified: { globex: unknown } } }

  - name: an order above 5,000.00 needs two different approvers
    steps:
      - agent: buyer
        call: place_order
        args: { vendor: acme, items: [{ sku: L-1, category: hardware, qty: 5, unit_price: 100000 }] }
        expect: committed
      - agent: buyer
        call: place_order
        args: &large { vendor: acme, items: [{ sku: L-1, category: hardware, qty: 6, unit_price: 100000 }] }
        expect: { state: pending, rules: [large-order] }
      - { approve: controller, expect: pending }
      - { approve: controller, expect: { state: pending, code: wrong_state, sent: 1 } }
      - { approve: manager, expect: { state: committed, sent: 2 } }

  - name: an order approved after hours does not go out
    steps:
      - { agent: buyer, call: place_order, args: *large, expect: pending }
      - { approve: controller, expect: pending }
      - wait: 7h
      - approve: manager
        expect:
          { state: denied, rules: [business-hours], sent: 0, meters: { team_purchases: { facilities: 0 } } }

  - name: nor does one whose vendor changed its bank details meanwhile
    steps:
      - { agent: buyer, call: place_order, args: *large, as: order, expect: pending }
      - agent: buyer
        call: change_bank_details
        args: { vendor: acme, iban: DE02120300000000202051 }
        expect: { state: pending, rules: [bank-change] }
      - { approve: controller, expect: pending }
      - approve: manager
        expect: { state: committed, facts: { bank_verified: { acme: needs_verification } } }
      - { approve: controller, of: order, expect: pending }
      - approve: manager
        of: order
        expect:
          { state: denied, rules: [verified-vendor], sent: 1, meters: { team_purchases: { facilities: 0 } } }
