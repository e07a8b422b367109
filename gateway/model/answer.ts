/** What an upstream said. From an MCP upstream: status 200, and the tool result as JSON in `body`. */
export interface Answer {
  readonly status: number
  /** Lower-case names, without hop-by-hop headers, cookies or `content-length`. */
  readonly headers: Readonly<Record<string, string>>
  readonly body: Buffer
  /** Set exactly when the upstream speaks MCP. */
  readonly mcp?: { readonly isError: boolean } | undefined
}

export function isSuccess({ status, mcp }: Answer): boolean {
  return mcp === undefined ? status >= 200 && status < 300 : !mcp.isError
}
