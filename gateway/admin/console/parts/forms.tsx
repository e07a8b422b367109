import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import type { Api } from '../data/api.ts'
import { useAction } from '../data/resource.ts'
import { Problem } from './basics.tsx'

interface ChoiceProps {
  readonly label: string
  readonly value: string | undefined
  readonly options: readonly (readonly [value: string, text: string])[]
  readonly onChange: (value: string) => void
}

export function Choice({ label, value = '', options, onChange }: ChoiceProps): VNode {
  return (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  )
}

interface FilterProps {
  readonly label: string
  readonly value: string | undefined
  readonly onChange: (value: string) => void
}

/** Applies on Enter or on leaving it. A live update never overwrites what is being typed. */
export function Filter({ label, value = '', onChange }: FilterProps): VNode {
  const input = useRef<HTMLInputElement>(null)
  useEffect(() => {
    if (input.current !== null) input.current.value = value
  }, [value])
  return (
    <label class="field">
      {label}
      <input
        ref={input}
        type="search"
        placeholder="Any"
        onChange={(event) => onChange(event.currentTarget.value.trim())}
      />
    </label>
  )
}

export function NoteField(): VNode {
  return (
    <label class="field">
      Note (optional)
      <input name="note" maxLength={2000} autocomplete="off" placeholder="Kept with the call" />
    </label>
  )
}

interface DialogProps {
  readonly title: string
  readonly confirm: string
  readonly isReady?: boolean
  readonly onConfirm: (api: Api, fields: FormData) => Promise<unknown>
  readonly onClose: () => void
  readonly children: ComponentChildren
}

/** A modal form. It closes once its change has been made, and stays open to show a refusal. */
export function Dialog({ title, confirm, isReady = true, onConfirm, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const { isBusy, error, run } = useAction()
  useEffect(() => dialog.current?.showModal(), [])
  const close = (): void => dialog.current?.close()
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={title}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault()
          const fields = new FormData(event.currentTarget)
          run((api) => onConfirm(api, fields).then(close))
        }}
      >
        <h2>{title}</h2>
        {children}
        <Problem message={error} />
        <div class="buttons">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button type="submit" class="primary" disabled={isBusy || !isReady}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  )
}
