openapi: 3.0.3
info: { title: Café Shop, version: 1.0.0 }
servers:
  - url: https://{region}.shop.example/v1
    variables: { region: { default: eu } }
paths:
  /orders:
    get:
      operationId: orders.list
      tags: [Orders]
      parameters:
        - { name: status, in: query, schema: { type: array, items: { type: string } } }
        - { name: fields, in: query, explode: false, schema: { type: array, items: { type: string } } }
        - { name: "page[size]", in: query, schema: { type: integer } }
        - { name: near, in: query, schema: { type: object } }
    post:
      operationId: createOrder
      summary: Place an order.
      description: Costs ${PRICE} each.
      tags: [Orders]
      parameters:
        - { name: dry_run, in: query, schema: { type: boolean } }
        - { name: X-Store, in: header, required: true, schema: { type: string } }
      requestBody: { $ref: "#/components/requestBodies/Order" }
  /orders/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    delete:
      tags: [Orders]
    trace: {}
  /orders/{id}/refunds:
    post:
      operationId: refund
      tags: [refund]
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [amount]
              properties:
                id: { type: string }
                amount: { type: integer, minimum: 0, exclusiveMinimum: true }
                metadata: { type: object }
  /photos:
    post:
      requestBody:
        content:
          multipart/form-data: {}
components:
  parameters:
    Id: { name: id, in: path, required: true, schema: { type: integer } }
  requestBodies:
    Order:
      required: true
      content:
        application/json; charset=utf-8:
          schema:
            allOf:
              - $ref: "#/components/schemas/Stored"
              - type: object
                required: [items]
                additionalProperties: false
                properties:
                  note: { type: string, nullable: true, example: Ring twice }
                  items: { type: array, items: { $ref: "#/components/schemas/Item" } }
  schemas:
    Stored:
      type: object
      required: [id]
      properties:
        id: { type: integer, readOnly: true }
    Item:
      type: object
      required: [sku]
      properties:
        sku: { type: string }
        extras: { type: array, items: { $ref: "#/components/schemas/Item" } }
