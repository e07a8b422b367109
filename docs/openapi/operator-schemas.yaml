# Bodies on the operators' port.
components:
  schemas:
    Health:
      type: object
      required: [status]
      properties:
        status: { enum: [ok, ready, unready] }
        reason: { type: string }
    Me:
      type: object
      required: [id, roles, tenants]
      properties:
        id: { type: string }
        roles: { $ref: "common.yaml#/components/schemas/Texts" }
        tenant: { type: string }
        tenants: { $ref: "common.yaml#/components/schemas/Texts" }
    Status:
      type: object
      required: [now, generation, mode, calls, halted]
      properties:
        now: { $ref: "common.yaml#/components/schemas/Time" }
        generation: { type: integer }
        mode: { enum: [enforce, shadow] }
        calls:
          type: object
          required: [pending, released, in_doubt]
          properties:
            pending: { $ref: "#/components/schemas/Count" }
            released: { $ref: "#/components/schemas/Count" }
            in_doubt: { $ref: "#/components/schemas/Count" }
        halted:
          type: array
          items:
            type: object
            required: [shard, reason]
            properties:
              shard: { type: integer }
              reason: { type: string }
    Count:
      type: object
      required: [count, exact]
      properties:
        count: { type: integer }
        exact: { type: boolean, description: False when there may be more. }
    Reloaded:
      type: object
      required: [generation, changed, restart]
      properties:
        generation: { type: integer }
        changed: { type: boolean }
        restart: { type: array, description: Changed keys that need a restart., items: { type: string } }
    Resumed:
      type: object
      required: [resumed]
      properties:
        resumed: { type: array, items: { type: integer } }
    Rule:
      type: object
      required: [id, effect, shadow, text]
      properties:
        id: { type: string }
        effect: { enum: [permit, forbid] }
        reason: { type: string }
        approval: { type: string }
        shadow: { type: boolean }
        limit_of: { type: string }
        text: { type: string }
        file: { type: string }
        line: { type: integer }
    Rules:
      type: object
      required: [items, next, generation, approvals]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Rule" } }
        next: { $ref: "common.yaml#/components/schemas/Next" }
        generation: { type: integer }
        approvals:
          type: object
          additionalProperties:
            type: object
            required: [quorum, expires_ms, hold]
            properties:
              quorum: { type: integer }
              expires_ms: { type: integer }
              hold: { type: boolean }
    LimitChange:
      type: object
      required: [limit]
      properties:
        key: { $ref: "common.yaml#/components/schemas/Key" }
        limit: { type: [integer, "null"], minimum: 0, description: Null removes the override. }
    Overview:
      type: object
      required: [items, next]
      properties:
        items:
          type: array
          items:
            type: object
            required: [name, per, distinct, more, window, counts, alerts, keys]
            properties:
              name: { type: string }
              per: { $ref: "common.yaml#/components/schemas/Texts" }
              limit: { type: integer }
              unit: { type: string }
              distinct: { type: boolean }
              more: { type: boolean }
              window:
                type: object
                required: [kind]
                properties:
                  unit: { type: string }
                  timezone: { type: string }
                  ms: { type: integer }
                  kind: { enum: [calendar, rolling, total, in_flight] }
              counts: { enum: [effects, attempts] }
              alerts: { type: array, items: { type: number } }
              keys: { type: array, items: { $ref: "common.yaml#/components/schemas/Meter" } }
        next: { $ref: "common.yaml#/components/schemas/Next" }
    Usage:
      type: object
      required: [from, until, sampled, items]
      properties:
        from: { $ref: "common.yaml#/components/schemas/Time" }
        until: { $ref: "common.yaml#/components/schemas/Time" }
        sampled: { type: boolean }
        items:
          type: array
          items:
            type: object
            required: [meter, tenant, key, points]
            properties:
              meter: { type: string }
              tenant: { type: string }
              key: { $ref: "common.yaml#/components/schemas/Texts" }
              points:
                type: array
                description: "Each is [milliseconds since 1970, committed, held]."
                items: { type: array, items: { type: integer }, minItems: 3, maxItems: 3 }
    ListedCall:
      allOf: [{ $ref: "common.yaml#/components/schemas/Call" }]
      required: [args_text]
      properties:
        args_text: { type: string, description: args as JSON text with every digit intact. }
    Calls:
      type: object
      required: [items, next]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/ListedCall" } }
        next: { $ref: "common.yaml#/components/schemas/Next" }
    CallDetail:
      allOf: [{ $ref: "#/components/schemas/ListedCall" }]
      required: [chain, voters, readings, holds, history]
      properties:
        chain: { $ref: "common.yaml#/components/schemas/Texts" }
        holding: { type: boolean }
        shadow: { $ref: "common.yaml#/components/schemas/Texts" }
        voters: { $ref: "common.yaml#/components/schemas/Texts" }
        readings: { $ref: "common.yaml#/components/schemas/Readings" }
        readings_now: { $ref: "common.yaml#/components/schemas/Readings" }
        holds:
          type: array
          items:
            type: object
            required: [meter, key, amount]
            properties:
              meter: { type: string }
              key: { $ref: "common.yaml#/components/schemas/Texts" }
              amount: { type: integer }
              booked: { type: integer }
              token: { type: string }
        history:
          type: array
          items:
            type: object
            required: [state, at, seq]
            properties:
              state: { $ref: "common.yaml#/components/schemas/State" }
              at: { $ref: "common.yaml#/components/schemas/Time" }
              seq: { type: integer }
              cause: { type: string }
              by: { type: string }
              note: { type: string }
              readings: { $ref: "common.yaml#/components/schemas/Readings" }
    Note:
      type: object
      properties:
        note: { type: string, maxLength: 2000 }
    Resolve:
      allOf: [{ $ref: "#/components/schemas/Note" }]
      required: [outcome]
      properties:
        outcome: { enum: [committed, failed] }
    ResolveMany:
      allOf: [{ $ref: "#/components/schemas/Resolve" }]
      properties:
        agent: { type: string }
        tool: { type: string }
        before: { $ref: "common.yaml#/components/schemas/Time" }
        all: { type: boolean, description: "Needed without agent, tool or before." }
        dry_run: { type: boolean }
        cursor: { $ref: "common.yaml#/components/schemas/Next" }
    Resolutions:
      type: object
      required: [items, next, dry_run]
      properties:
        items:
          type: array
          items:
            allOf: [{ $ref: "#/components/schemas/ListedCall" }]
            properties:
              error: { $ref: "common.yaml#/components/schemas/Refusal" }
        next: { $ref: "common.yaml#/components/schemas/Next" }
        dry_run: { type: boolean }
    ImaginedCall:
      type: object
      required: [agent, tool]
      properties:
        agent: { type: string }
        tool: { type: string }
        args: { type: object }
    Explanation:
      type: object
      required: [verdict, rules, generation, at, readings, details]
      properties:
        verdict: { enum: [release, pending, denied] }
        refusal: { $ref: "common.yaml#/components/schemas/Refusal" }
        rules: { $ref: "common.yaml#/components/schemas/Texts" }
        generation: { type: integer }
        at: { $ref: "common.yaml#/components/schemas/Time" }
        readings: { $ref: "common.yaml#/components/schemas/Readings" }
        details:
          type: array
          items:
            type: object
            required: [rule, matched, comparisons]
            properties:
              rule: { $ref: "#/components/schemas/Rule" }
              matched: { type: boolean }
              error: { type: string }
              item: { type: integer }
              comparisons:
                type: array
                items:
                  type: object
                  required: [text]
                  properties:
                    text: { type: string }
                    left: { type: string }
                    right: { type: string }
                    holds: { type: boolean }
    CallExplanation:
      type: object
      required: [past, now]
      properties:
        past: { oneOf: [{ $ref: "#/components/schemas/Explanation" }, { type: "null" }] }
        now: { oneOf: [{ $ref: "#/components/schemas/Explanation" }, { type: "null" }] }
    Agents:
      type: object
      required: [items, next]
      properties:
        items:
          type: array
          items:
            type: object
            required: [id, tenant, configured, trust, configured_trust, frozen]
            properties:
              id: { type: string }
              tenant: { type: string }
              configured: { type: boolean }
              trust: { type: [integer, "null"] }
              configured_trust: { type: [integer, "null"] }
              frozen: { type: boolean }
              groups: { $ref: "common.yaml#/components/schemas/Texts" }
              user: { type: string }
              scopes: { $ref: "common.yaml#/components/schemas/Texts" }
              attributes: { type: object }
        next: { $ref: "common.yaml#/components/schemas/Next" }
    Tools:
      type: object
      required: [items, next]
      properties:
        items:
          type: array
          items:
            type: object
            required: [name, upstream, tags, meters, frozen, frozen_everywhere]
            properties:
              name: { type: string }
              description: { type: string }
              upstream: { type: string }
              tags: { $ref: "common.yaml#/components/schemas/Texts" }
              meters: { $ref: "common.yaml#/components/schemas/Texts" }
              frozen: { type: boolean }
              frozen_everywhere: { type: boolean }
        next: { $ref: "common.yaml#/components/schemas/Next" }
    Tenants:
      type: object
      required: [items, next]
      properties:
        items:
          type: array
          items:
            type: object
            required: [id, frozen]
            properties:
              id: { type: string }
              frozen: { type: boolean }
        next: { $ref: "common.yaml#/components/schemas/Next" }
    AgentChange:
      type: object
      properties:
        frozen: { type: boolean }
        trust: { type: [integer, "null"], minimum: 0, maximum: 3, description: Null is the configured level. }
    Freeze:
      type: object
      required: [frozen]
      properties:
        frozen: { type: boolean }
    Control:
      type: object
      required: [id, frozen, in_flight]
      properties:
        id: { type: string }
        tenant: { type: string }
        trust: { type: [integer, "null"] }
        frozen: { type: boolean }
        in_flight: { type: array, description: Calls that are still released., items: { type: string } }
    Facts:
      type: object
      required: [items, next]
      properties:
        items: { type: array, items: { $ref: "common.yaml#/components/schemas/Fact" } }
        next: { $ref: "common.yaml#/components/schemas/Next" }
        declared:
          type: object
          additionalProperties:
            type: object
            required: [per, type]
            properties:
              per: { $ref: "common.yaml#/components/schemas/Texts" }
              type: { enum: [string, integer, boolean] }
    FactOrFacts:
      oneOf: [{ $ref: "common.yaml#/components/schemas/Fact" }, { $ref: "#/components/schemas/Facts" }]
    Journal:
      type: object
      required: [items, next]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Entry" } }
        next: { $ref: "common.yaml#/components/schemas/Next" }
    Entry:
      type: object
      required: [shard, seq, at, kind, meters, events]
      properties:
        shard: { type: integer }
        seq: { type: integer }
        at: { $ref: "common.yaml#/components/schemas/Time" }
        kind: { type: string }
        tenant: { type: string }
        agent: { type: string }
        user: { type: string }
        chain: { $ref: "common.yaml#/components/schemas/Texts" }
        trace: { type: string }
        call: { type: string }
        tool: { type: string }
        by: { type: string }
        generation: { type: integer }
        args: { type: object }
        rules: { $ref: "common.yaml#/components/schemas/Texts" }
        code: { $ref: "common.yaml#/components/schemas/Code" }
        shadow: { $ref: "common.yaml#/components/schemas/Texts" }
        detail: { type: object }
        meters:
          type: array
          items:
            type: object
            required: [meter, key, hold, book]
            properties:
              meter: { type: string }
              key: { $ref: "common.yaml#/components/schemas/Texts" }
              committed: { type: integer }
              held: { type: integer }
              hold: { type: integer }
              book: { type: integer }
        events:
          type: array
          items:
            type: object
            required: [type, data]
            properties:
              type: { type: string }
              data: { type: object }
