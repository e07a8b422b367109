// Asks Cedar many times with no cache, and prints what it answered. Needs --allow-natives-syntax.
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'

const { compiler, source, asked } = JSON.parse(process.argv[2])
const { cedarEvaluations, compilePolicies } = await import(pathToFileURL(compiler))
const policy = compilePolicies(source).forTool('debit')

// Under load, V8 sooner or later optimizes the caller of wasm, and deoptimizes it in the middle of a call.
// Here both are done on purpose, the second from a value that Cedar serializes while it runs.
const { statefulIsAuthorized } = createRequire(import.meta.url)('@cedar-policy/cedar-wasm/nodejs')
const tellV8 = (order) => new Function('target', `%${order}(target)`)(statefulIsAuthorized)
let deoptimizations = 0
const disturbingGroup = {
  toJSON() {
    tellV8('DeoptimizeFunction')
    deoptimizations++
    return 'staff'
  },
}

let forbidden = 0
for (let call = 0; call < 10_000; call++) {
  const turn = call % 1000
  if (turn === 0) tellV8('PrepareFunctionForOptimization')
  if (turn === 10) tellV8('OptimizeFunctionOnNextCall')
  const principal = { ...asked.principal, groups: [turn === 20 ? disturbingGroup : 'staff'] }
  const meters = [{ committed: call % 100, held: 0, charge: 1, charged: true, limit: 50 }]
  if (policy.decidePlainly({ ...asked, principal, meters }).forbids.length > 0) forbidden++
}
console.log(JSON.stringify({ evaluations: cedarEvaluations(), forbidden, deoptimizations }))
