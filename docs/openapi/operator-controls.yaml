# Agents, tools and tenants on the operators' port.
components:
  pathItems:
    agents:
      get:
        operationId: listAgents
        summary: List agents
        parameters:
          - { $ref: "operator-schemas.yaml#/components/parameters/tenant" }
          - { $ref: "operator-schemas.yaml#/components/parameters/limit" }
          - { $ref: "operator-schemas.yaml#/components/parameters/cursor" }
        responses:
          "200":
            description: A page.
            content: { application/json: { schema: { $ref: "#/components/schemas/Agents" } } }
          default: { $ref: "common.yaml#/components/responses/Problem" }
    agent:
      parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
      patch:
        operationId: changeAgent
        summary: Freeze an agent, or set its trust
        parameters:
          - { $ref: "operator-schemas.yaml#/components/parameters/tenant" }
          - { $ref: "common.yaml#/components/parameters/wait" }
        requestBody:
          required: true
          content: { application/json: { schema: { $ref: "#/components/schemas/AgentChange" } } }
        responses:
          "200":
            description: Its controls.
            content: { application/json: { schema: { $ref: "#/components/schemas/Control" } } }
          default: { $ref: "common.yaml#/components/responses/Problem" }
    tools:
      get:
        operationId: listTools
        summary: List tools
        parameters:
          - { $ref: "operator-schemas.yaml#/components/parameters/tenant" }
          - { $ref: "operator-schemas.yaml#/components/parameters/limit" }
          - { $ref: "operator-schemas.yaml#/components/parameters/cursor" }
        responses:
          "200":
            description: A page.
            content: { application/json: { schema: { $ref: "#/components/schemas/Tools" } } }
          default: { $ref: "common.yaml#/components/responses/Problem" }
    tool:
      parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
      patch:
        operationId: changeTool
        summary: Freeze a tool, for one tenant or all
        parameters:
          - { $ref: "operator-schemas.yaml#/components/parameters/tenant" }
          - { $ref: "common.yaml#/components/parameters/wait" }
        requestBody:
          required: true
          content: { application/json: { schema: { $ref: "#/components/schemas/Freeze" } } }
        responses:
          "200":
            description: Its controls.
            content: { application/json: { schema: { $ref: "#/components/schemas/Control" } } }
          default: { $ref: "common.yaml#/components/responses/Problem" }
    tenants:
      get:
        operationId: listTenants
        summary: List tenants
        parameters:
          - { $ref: "operator-schemas.yaml#/components/parameters/tenant" }
          - { $ref: "operator-schemas.yaml#/components/parameters/limit" }
          - { $ref: "operator-schemas.yaml#/components/parameters/cursor" }
        responses:
          "200":
            description: A page.
            content: { application/json: { schema: { $ref: "#/components/schemas/Tenants" } } }
          default: { $ref: "common.yaml#/components/responses/Problem" }
    tenant:
      parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
      patch:
        operationId: changeTenant
        summary: Freeze a tenant
        parameters:
          - { $ref: "operator-schemas.yaml#/components/parameters/tenant" }
          - { $ref: "common.yaml#/components/parameters/wait" }
        requestBody:
          required: true
          content: { application/json: { schema: { $ref: "#/components/schemas/Freeze" } } }
        responses:
          "200":
            description: Its controls.
            content: { application/json: { schema: { $ref: "#/components/schemas/Control" } } }
          default: { $ref: "common.yaml#/components/responses/Problem" }
  schemas:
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
