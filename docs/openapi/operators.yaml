openapi: 3.1.0
info:
  title: "holdgate: the operators' port"
  version: 0.1.0
  description: Read meters and calls, vote, and change controls. Any role reads; admin changes things.
  license: { name: Apache-2.0, identifier: Apache-2.0 }
servers: [{ url: "http://127.0.0.1:8081" }]
security: [{ bearer: [] }, { apiKey: [] }]

paths:
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process is alive
      security: []
      responses:
        "200":
          description: It is.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Health" } } }
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether this gateway should get traffic
      security: []
      responses:
        "200":
          description: It should.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Health" } } }
        "503":
          description: It should not.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Health" } } }
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics
      security: []
      responses:
        "200": { description: Prometheus's text format., content: { text/plain: {} } }
  /v1/me:
    get:
      operationId: getMe
      summary: Whose key this is
      responses:
        "200":
          description: The operator.
          content: { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Me" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/status:
    get:
      operationId: getStatus
      summary: The bundle in force, open calls and halted shards
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      responses:
        "200":
          description: The status.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Status" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/rules:
    get:
      operationId: listRules
      summary: List the rules in force
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/tool" }
      responses:
        "200":
          description: The rules.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Rules" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/reload:
    post:
      operationId: reload
      summary: Read this gateway's files again
      responses:
        "200":
          description: The bundle now in force.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Reloaded" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/resume:
    post:
      operationId: resume
      summary: Serve again after the ledger lost history
      responses:
        "200":
          description: The shards that were halted.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Resumed" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/meters:
    get:
      operationId: listMeters
      summary: List readings
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
        - { $ref: "#/components/parameters/meter" }
        - { $ref: "#/components/parameters/key" }
        - { name: starts, in: query, description: How a key's first value starts., schema: { type: string } }
      responses:
        "200":
          description: A page.
          content: { application/json: { schema: { $ref: "common.yaml#/components/schemas/Meters" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/meters/{meter}/limit:
    parameters: [{ name: meter, in: path, required: true, schema: { type: string } }]
    put:
      operationId: setLimit
      summary: Override one key's limit
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      requestBody:
        required: true
        content:
          { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/LimitChange" } } }
      responses:
        "200":
          description: The reading.
          content: { application/json: { schema: { $ref: "common.yaml#/components/schemas/Meter" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/overview:
    get:
      operationId: getOverview
      summary: List meters, each with its fullest keys
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
        - { $ref: "#/components/parameters/meter" }
      responses:
        "200":
          description: A page.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Overview" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/usage:
    get:
      operationId: getUsage
      summary: Use over time
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/meter" }
        - { $ref: "#/components/parameters/key" }
        - { name: since, in: query, description: A duration., schema: { type: string, default: 24h } }
      responses:
        "200":
          description: One series for each key.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Usage" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/calls:
    get:
      operationId: listCalls
      summary: List calls
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
        - { $ref: "#/components/parameters/agent" }
        - { $ref: "#/components/parameters/tool" }
        - { name: state, in: query, description: States with commas between., schema: { type: string } }
      responses:
        "200":
          description: A page.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Calls" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/calls/resolve:
    post:
      operationId: resolveCalls
      summary: Resolve up to 100 calls in doubt
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      requestBody:
        required: true
        content:
          { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/ResolveMany" } } }
      responses:
        "200":
          description: The calls.
          content:
            {
              application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Resolutions" } },
            }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/calls/{id}:
    parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
    get:
      operationId: getCall
      summary: Read a call with its history
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      responses:
        "200":
          description: The call.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/CallDetail" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/calls/{id}/explanation:
    parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
    get:
      operationId: explainCall
      summary: Explain a call's latest decision
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      responses:
        "200":
          description: Then and now.
          content:
            {
              application/json:
                { schema: { $ref: "operator-schemas.yaml#/components/schemas/CallExplanation" } },
            }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/calls/{id}/approve:
    parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
    post:
      operationId: approveCall
      summary: Vote for a pending call; the last vote revalidates and runs it
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      requestBody:
        content: { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Note" } } }
      responses:
        "200":
          description: The call as it ended up.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/CallDetail" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/calls/{id}/reject:
    parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
    post:
      operationId: rejectCall
      summary: Reject a pending call
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      requestBody:
        content: { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Note" } } }
      responses:
        "200":
          description: The call.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/CallDetail" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/calls/{id}/resolve:
    parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
    post:
      operationId: resolveCall
      summary: Say how a call in doubt ended
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      requestBody:
        required: true
        content:
          { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Resolve" } } }
      responses:
        "200":
          description: The call.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/CallDetail" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/calls/{id}/reverse:
    parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
    post:
      operationId: reverseCall
      summary: Give a committed call's charges back
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      requestBody:
        content: { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Note" } } }
      responses:
        "200":
          description: The call.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/CallDetail" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/explain:
    post:
      operationId: explain
      summary: Judge an imagined call, reserving nothing
      parameters: [{ $ref: "#/components/parameters/tenant" }]
      requestBody:
        required: true
        content:
          { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/ImaginedCall" } } }
      responses:
        "200":
          description: What would happen.
          content:
            {
              application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Explanation" } },
            }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/agents:
    get:
      operationId: listAgents
      summary: List agents
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
      responses:
        "200":
          description: A page.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Agents" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/agents/{id}:
    parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
    patch:
      operationId: changeAgent
      summary: Freeze an agent, or set its trust
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "common.yaml#/components/parameters/wait" }
      requestBody:
        required: true
        content:
          { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/AgentChange" } } }
      responses:
        "200":
          description: Its controls.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Control" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/tools:
    get:
      operationId: listTools
      summary: List tools
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
      responses:
        "200":
          description: A page.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Tools" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/tools/{id}:
    parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
    patch:
      operationId: changeTool
      summary: Freeze a tool, for one tenant or all
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "common.yaml#/components/parameters/wait" }
      requestBody:
        required: true
        content:
          { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Freeze" } } }
      responses:
        "200":
          description: Its controls.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Control" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/tenants:
    get:
      operationId: listTenants
      summary: List tenants
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
      responses:
        "200":
          description: A page.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Tenants" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/tenants/{id}:
    parameters: [{ $ref: "common.yaml#/components/parameters/id" }]
    patch:
      operationId: changeTenant
      summary: Freeze a tenant
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "common.yaml#/components/parameters/wait" }
      requestBody:
        required: true
        content:
          { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Freeze" } } }
      responses:
        "200":
          description: Its controls.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Control" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/facts:
    get:
      operationId: listFacts
      summary: List facts
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
        - { $ref: "#/components/parameters/status" }
      responses:
        "200":
          description: A page.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Facts" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/facts/{name}:
    parameters: [{ $ref: "common.yaml#/components/parameters/name" }]
    get:
      operationId: getFact
      summary: Read one key of a fact, or list its keys
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
        - { $ref: "#/components/parameters/status" }
        - { $ref: "#/components/parameters/key" }
      responses:
        "200":
          description: The fact, or a page if it has per and no key was given.
          content:
            {
              application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/FactOrFacts" } },
            }
        default: { $ref: "common.yaml#/components/responses/Problem" }
    put:
      operationId: confirmFact
      summary: Confirm a fact
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { name: If-Match, in: header, description: The version that was read., schema: { type: string } }
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "common.yaml#/components/schemas/FactWrite" } } }
      responses:
        "200":
          description: The fact.
          content: { application/json: { schema: { $ref: "common.yaml#/components/schemas/Fact" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/journal:
    get:
      operationId: listJournal
      summary: List journal entries
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
        - { $ref: "#/components/parameters/agent" }
        - { $ref: "#/components/parameters/tool" }
        - { name: call, in: query, schema: { type: string } }
        - { name: kind, in: query, schema: { type: string } }
        - { name: order, in: query, schema: { enum: [oldest, newest], default: oldest } }
      responses:
        "200":
          description: A page.
          content:
            { application/json: { schema: { $ref: "operator-schemas.yaml#/components/schemas/Journal" } } }
        default: { $ref: "common.yaml#/components/responses/Problem" }
  /v1/events:
    get:
      operationId: streamEvents
      summary: Follow events as they happen
      parameters:
        - { $ref: "#/components/parameters/tenant" }
        - {
            name: types,
            in: query,
            description: "Of call.pending, call.in_doubt, meter.alert and activity, with commas between.",
            schema: { type: string },
          }
        - { name: Last-Event-ID, in: header, schema: { type: string } }
      responses:
        "200": { description: Server-sent events., content: { text/event-stream: {} } }
        default: { $ref: "common.yaml#/components/responses/Problem" }

components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }
    apiKey: { type: apiKey, in: header, name: X-Api-Key }
  parameters:
    tenant: { name: tenant, in: query, schema: { type: string } }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
    cursor: { name: cursor, in: query, description: The last page's next., schema: { type: string } }
    agent: { name: agent, in: query, schema: { type: string } }
    tool: { name: tool, in: query, schema: { type: string } }
    meter: { name: meter, in: query, schema: { type: string } }
    key: { name: key, in: query, description: A JSON list or one bare value., schema: { type: string } }
    status: { name: status, in: query, description: Statuses with commas between., schema: { type: string } }
