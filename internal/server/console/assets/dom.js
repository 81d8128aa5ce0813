// Elements are only ever built from nodes and text, so nothing in a record can become markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: never) => unknown)>} Attributes */

/** @param {Child[]} children */
function nodes(children) {
  return children.flat(2).filter((child) => child !== false && child !== null && child !== undefined)
    .map((child) => (typeof child === "number" ? String(child) : child));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens for the event of that name.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, /** @type {EventListener} */ (value));
    } else if (name.startsWith("aria-") ? value !== undefined : value !== undefined && value !== false) {
      element.setAttribute(name, String(value));
    }
  }
  element.append(...nodes(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces an element's content. The focus stays with the control that has the same data-id.
 * @param {Element} element
 * @param {...Child} children
 */
export function put(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-id");
  element.replaceChildren(...nodes(children));
  if (focused) {
    /** @type {HTMLElement | null} */ (element.querySelector(`[data-id="${CSS.escape(focused)}"]`))?.focus({ preventScroll: true });
  }
}

/** @type {WeakMap<Element, string>} */
const painted = new WeakMap();

/**
 * Is put, but only if the data has changed, so that polling leaves selections and open rows alone.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child} render
 */
export function paint(element, data, render) {
  const text = JSON.stringify(data);
  if (painted.get(element) !== text) {
    painted.set(element, text);
    put(element, render());
  }
}

/** Returns a function that hands on a result unless a later one has been asked for. */
export function latestOnly() {
  let asked = 0;
  /**
   * @template T
   * @param {Promise<T>} result
   * @param {(value: T) => void} use
   */
  async function latest(result, use) {
    const mine = ++asked;
    const value = await result;
    if (mine === asked) use(value);
  }
  return latest;
}

/**
 * @param {number} milliseconds
 * @param {() => unknown} act
 */
export function debounce(milliseconds, act) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, milliseconds);
  };
}
