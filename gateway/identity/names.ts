export const MAX_NAME_LENGTH = 200

/** Whether text can be the id of an agent, a user or a tenant. These become parts of the ledger's keys. */
export function isName(text: string): boolean {
  return text.length > 0 && text.length <= MAX_NAME_LENGTH && !/[\p{Cc}\p{Surrogate}]/u.test(text)
}
