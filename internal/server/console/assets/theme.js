import { h } from "./dom.js";

const THEMES = ["auto", "light", "dark"];
const SAVED = "weir-theme";

/**
 * A button that turns through the themes.
 * @param {Storage} [memory] Where the choice is kept.
 */
export function themeButton(memory) {
  let theme = memory?.getItem(SAVED) ?? THEMES[0];
  const button = h("button", { class: "theme" });
  const apply = () => {
    document.documentElement.dataset.theme = theme;
    button.textContent = `Theme: ${theme}`;
  };
  button.addEventListener("click", () => {
    theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
    memory?.setItem(SAVED, theme);
    apply();
  });
  apply();
  return button;
}
