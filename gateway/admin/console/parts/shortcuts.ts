import { useLayoutEffect } from 'preact/hooks'

/** Single keys, except while typing or in a dialog. They only move around, and never change anything. */
export function useShortcuts(links: Readonly<Record<string, string | undefined>>): void {
  useLayoutEffect(() => {
    const onKey = ({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent): void => {
      const isTyping = target instanceof Element && target.closest('input, select, dialog') !== null
      const link = links[key]
      if (link !== undefined && !isTyping && !ctrlKey && !metaKey && !altKey) location.assign(link)
    }
    addEventListener('keydown', onKey)
    return () => removeEventListener('keydown', onKey)
  }, [links])
}
