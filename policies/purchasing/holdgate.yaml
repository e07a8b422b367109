# Purchase orders by agents. Amounts are in cents.
timezone: Europe/Berlin
policies: [purchasing.cedar]

upstreams:
  erp:
    url: ${ERP_URL}
    headers: { authorization: "Bearer ${ERP_TOKEN}" }

meters:
  team_purchases: { per: [principal.team], window: month, limit: 5000000, unit: cents, alerts: [0.8] }

facts:
  bank_verified: { per: [args.vendor], type: boolean, ttl: 7d }

approvals:
  procurement: { quorum: 2, expires: 24h }

tools:
  check_vendor:
    description: Look up whether a vendor's bank details are verified. Do this before ordering.
    upstream: erp
    route: GET /vendors/{vendor}
    input:
      type: object
      required: [vendor]
      properties:
        # One spelling for each vendor, so that each has one fact.
        vendor: &vendor { type: string, pattern: "^[a-z0-9-]{1,40}$" }
    records: { bank_verified: result.bank_verified }

  change_bank_details:
    description: Change a vendor's bank account. Orders stop until it is verified again.
    upstream: erp
    route: PUT /vendors/{vendor}/bank
    input:
      type: object
      required: [vendor, iban]
      properties:
        vendor: *vendor
        iban: { type: string, pattern: "^[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}$" }
    invalidates: [bank_verified]

  place_order:
    description: Order goods from a vendor.
    upstream: erp
    route: POST /purchase-orders
    input:
      type: object
      required: [vendor, items]
      properties:
        vendor: *vendor
        items:
          type: array
          minItems: 1
          maxItems: 100
          items:
            type: object
            required: [sku, category, qty, unit_price]
            properties:
              sku: { type: string, maxLength: 64 }
              category: { type: string, maxLength: 64 }
              qty: { type: integer, minimum: 1 }
              unit_price: { type: integer, minimum: 1, description: In cents. }
    each: args.items
    charges:
      team_purchases: sum(args.items[*].qty * args.items[*].unit_price)

agents:
  buyer: { key: "${BUYER_KEY}", groups: [buyers], attributes: { team: facilities } }

operators:
  controller: { key: "${CONTROLLER_KEY}", roles: [admin, procurement] }
  manager: { key: "${MANAGER_KEY}", roles: [procurement] }
