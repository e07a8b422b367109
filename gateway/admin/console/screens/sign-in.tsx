import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { Problem } from '../parts/basics.tsx'
import { Brand } from '../parts/icon.tsx'

export function SignIn({ error, onKey }: { error: string | undefined; onKey: (key: string) => void }): VNode {
  const [key, setKey] = useState('')
  return (
    <main class="sign-in">
      <form
        class="card padded stack"
        onSubmit={(event) => {
          event.preventDefault()
          onKey(key.trim())
        }}
      >
        <Brand />
        <h1>Sign in</h1>
        <label class="field">
          Operator’s key
          <input
            type="password"
            required
            autofocus
            autocomplete="current-password"
            value={key}
            onInput={(event) => setKey(event.currentTarget.value)}
          />
        </label>
        <Problem message={error} />
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="small muted">
          Keys are set under <code>operators</code> in the configuration. Yours is kept until you close this
          tab.
        </p>
      </form>
    </main>
  )
}
