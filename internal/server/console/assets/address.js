// The page's address holds all that it shows: #/pipelines/NAME/VIEW?step=...

import { useEffect, useState } from "./ui.js";

/** @typedef {Record<string, string | string[] | undefined>} Choices An empty or undefined one is left out. */

/** @param {string} part Of a link, which may have been cut short. */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function read() {
  const [path, query = ""] = location.hash.split(/\?(.*)/s);
  return { path: path.split("/").slice(1).map(decode), chosen: new URLSearchParams(query) };
}

/**
 * @param {string[]} path
 * @param {Choices} [choices]
 * @param {URLSearchParams} [others]
 */
export function linkTo(path, choices = {}, others = new URLSearchParams()) {
  for (const [name, values] of Object.entries(choices)) {
    others.delete(name);
    for (const value of [values ?? []].flat().filter(Boolean)) others.append(name, value);
  }
  return `#/${path.map(encodeURIComponent).join("/")}${others.size > 0 ? `?${others}` : ""}`;
}

/**
 * Changes some of what the address holds.
 * @param {Choices} choices
 * @param {boolean} [inPlace] Back is not to undo it, as for each letter of a search.
 */
export function choose(choices, inPlace = false) {
  const { path, chosen } = read();
  history[inPlace ? "replaceState" : "pushState"](null, "", linkTo(path, choices, chosen));
  dispatchEvent(new Event("hashchange"));
}

/** @param {string} name */
export const chosen = (name) => read().chosen.get(name) ?? "";

/** @param {string} name */
export const allChosen = (name) => read().chosen.getAll(name);

/** Returns the address's path, and draws the page again whenever the address changes. */
export function usePath() {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return read().path;
}
