// Light or dark follows the system, until the operator chooses.

const THEME_ITEM = 'holdgate.theme'

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_ITEM) ?? ''
}

export function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'
  const next = (localStorage.getItem(THEME_ITEM) ?? system) === 'dark' ? 'light' : 'dark'
  if (next === system) localStorage.removeItem(THEME_ITEM)
  else localStorage.setItem(THEME_ITEM, next)
  applyTheme()
}
