import { signal } from "@preact/signals";

export const screens = ["Query", "Activity", "Advice"] as const;
export type Screen = (typeof screens)[number];

export const linkTo = (name: Screen) => `#${name.toLowerCase()}`;
const addressed = () => screens.find((name) => linkTo(name) === location.hash) ?? "Query";

export const screen = signal<Screen>(addressed());
/** In a narrow window the sidebar is a drawer. */
export const isDrawerOpen = signal(false);

export function goTo(name: Screen) {
  if (screen.value !== name) location.hash = linkTo(name);
  screen.value = name;
  isDrawerOpen.value = false;
}

addEventListener("hashchange", () => goTo((screen.value = addressed())));
