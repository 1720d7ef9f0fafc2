import { computed, effect, signal } from "@preact/signals";
import { stored } from "../lib/storage";

type Theme = "light" | "dark";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (prefersDark.matches ? "dark" : "light");
const system = signal(systemTheme());
prefersDark.addEventListener("change", () => (system.value = systemTheme()));

const kept = stored<Theme | null>("local", "theme", null);
const chosen = signal(kept.get());

export const theme = computed(() => chosen.value ?? system.value);
effect(() => void (document.documentElement.style.colorScheme = theme.value));

/** Going back to the system's theme follows the system again. */
export function toggleTheme() {
  const next = theme.value === "dark" ? "light" : "dark";
  kept.set((chosen.value = next === system.value ? null : next));
}
