# Refunds by support agents. Amounts are in cents.
timezone: UTC
policies: [refunds.cedar]

upstreams:
  shop:
    url: ${SHOP_URL}
    headers: { authorization: "Bearer ${SHOP_TOKEN}" }

meters:
  daily_refunds: { window: day, limit: 200000, unit: cents, alerts: [0.8] }
  monthly_refunds: { window: month, limit: 2000000, unit: cents, alerts: [0.8] }
  # Never resets, so it outlasts the stored call and its idempotency.
  order_refunds: { per: [args.order], window: total, limit: 1 }

approvals:
  support_lead: { expires: 8h }

tools:
  get_order:
    description: Read an order.
    upstream: shop
    route: GET /orders/{order}
    input:
      type: object
      required: [order]
      properties:
        # One spelling for each order, or "a-1" and "A-1" would be counted apart.
        order: &order { type: string, pattern: "^[A-Z0-9-]{1,40}$" }

  refund:
    description: Refund an order, in whole or in part. An order can be refunded only once.
    upstream: shop
    route: POST /orders/{order}/refunds
    input:
      type: object
      required: [order, amount]
      properties:
        order: *order
        amount: { type: integer, minimum: 1, description: In cents. }
        reason: { type: string, maxLength: 500 }
    charges:
      daily_refunds: args.amount
      monthly_refunds: args.amount
      order_refunds: 1
    idempotency: [args.order]

agents:
  support-agent: { key: "${SUPPORT_AGENT_KEY}", groups: [support] }

operators:
  lead: { key: "${LEAD_KEY}", roles: [admin, support_lead] }
