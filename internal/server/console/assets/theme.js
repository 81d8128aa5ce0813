import { h, useLayoutEffect, useState } from "./ui.js";

const THEMES = ["auto", "light", "dark"];
const SAVED = "weir-theme";

/**
 * A button that turns through the themes.
 * @param {{ memory?: Storage }} props Where the choice is kept.
 */
export function ThemeButton({ memory }) {
  const [theme, setTheme] = useState(memory?.getItem(SAVED) ?? THEMES[0]);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    memory?.setItem(SAVED, theme);
  }, [theme]);
  return h("button", { class: "theme", onClick: () => setTheme((now) => THEMES[(THEMES.indexOf(now) + 1) % THEMES.length]) }, `Theme: ${theme}`);
}
