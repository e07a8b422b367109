import { z } from 'zod'
import { configSchema } from './schema/root.ts'

/** For editors. `npm run schema` writes it to holdgate.schema.json. */
export function configJsonSchema(): object {
  const schema = z.toJSONSchema(configSchema, { io: 'input', target: 'draft-7', unrepresentable: 'any' })
  return { title: 'holdgate configuration', ...schema }
}
