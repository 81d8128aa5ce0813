// The console's frame: signing in, the list of pipelines, routing and polling.

/** @import { Info, Pipeline } from "../types.js" */
import { linkTo, usePath } from "./address.js";
import { Refusal, call, pathOf, signIn } from "./api.js";
import { duration } from "./format.js";
import { conditionOf } from "./health.js";
import { Overview } from "./overview.js";
import { empty, logo, notice, quiet } from "./parts.js";
import { PipelinePage } from "./pipeline.js";
import { Playground } from "./playground.js";
import { ThemeButton } from "./theme.js";
import { h, render, useEffect, useRef, useState } from "./ui.js";

const POLL_EVERY = 1000;
// A server that has stopped may still take connections, and then never answer.
const PATIENCE = 5000;

/**
 * @typedef {object} Contact
 * @property {Info} [server]
 * @property {Pipeline[]} pipelines
 * @property {Pipeline} [pipeline] The one that is open, with its nodes.
 * @property {string} [asked] The name of the one that was asked for.
 * @property {number} heardAt
 * @property {string} [trouble] Why the rest may be out of date.
 * @property {boolean} [needsToken]
 */

/** @param {string} name The pipeline that is open, or "". */
function useContact(name) {
  const [contact, setContact] = useState(/** @type {Contact} */ ({ pipelines: [], heardAt: Date.now() }));
  const [round, setRound] = useState(0);
  useEffect(() => {
    let [isOver, timer, server] = [false, 0, contact.server];
    async function ask() {
      const init = { signal: AbortSignal.timeout(PATIENCE) };
      server ??= /** @type {Info} */ (await call("server", init));
      const { pipelines } = /** @type {{ pipelines: Pipeline[] }} */ (await call("pipelines", init));
      const pipeline = pipelines.some((p) => p.name === name) ? /** @type {Pipeline} */ (await call(pathOf(name), init)) : undefined;
      return { server, pipelines, pipeline, asked: name, heardAt: Date.now() };
    }
    async function poll() {
      try {
        const news = document.hidden && server ? undefined : await ask();
        if (news && !isOver) setContact(news);
      } catch (error) {
        const needsToken = error instanceof Refusal && error.status === 401;
        const trouble = error instanceof Refusal ? error.message : "The server is not answering";
        if (!isOver) setContact((before) => ({ ...before, trouble, needsToken }));
        if (needsToken) return;
      }
      if (!isOver) timer = setTimeout(poll, POLL_EVERY);
    }
    poll();
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [name, round]);
  return /** @type {const} */ ([contact, () => setRound((n) => n + 1)]);
}

/** Takes the token out of a link that the server printed. */
function takeToken() {
  const linked = /^#token=(.+)/.exec(location.hash);
  if (linked) {
    signIn(linked[1]);
    history.replaceState(null, "", location.pathname);
  }
  return linked !== null;
}

function Console() {
  const [section = "", name = "", tab = ""] = usePath();
  const [contact, refresh] = useContact(section === "pipelines" ? name : "");
  const { server, pipelines, trouble } = contact;
  useEffect(() => {
    if (takeToken()) refresh();
    else if (server?.read_only && section !== "pipelines") location.replace(linkTo(["pipelines", pipelines[0].name, "flow"]));
    document.title = name ? `${name} · Weir` : "Weir";
  });
  if (contact.needsToken) return h(SignIn, { refresh });

  function page() {
    if (!server) return null;
    if (section === "playground") return h(Playground, { name, pipelines });
    if (section !== "pipelines") return h(Overview, { pipelines, server, isKnown: !trouble });
    if (contact.asked !== name) return null;
    if (!contact.pipeline) return empty(`There is no pipeline ${name}`, "It may have been deleted.");
    return h(PipelinePage, { key: name, pipeline: contact.pipeline, tab, server, isKnown: !trouble, refresh });
  }

  const age = duration(Math.max(Math.round((Date.now() - contact.heardAt) / 1000), 1));
  return h("div", { class: "frame" },
    h("aside", null, h("a", { class: "brand", href: linkTo([]) }, logo(), "Weir"), menu(contact, section, name),
      h("footer", null, h(ThemeButton, { memory: localStorage }), quiet(server?.version))),
    h("main", null,
      trouble && notice("fail", `${trouble}. `, server && `What is shown is ${age} old. `, "Trying again…"),
      h("div", { class: trouble && section !== "playground" ? "stale" : undefined }, page())));
}

/** @type {(contact: Contact, section: string, name: string) => import("./ui.js").Child} */
function menu({ server, pipelines, trouble }, section, name) {
  /** @type {(href: string, current: boolean, ...label: import("./ui.js").Child[]) => import("./ui.js").Child} */
  const item = (href, current, ...label) => h("a", { key: href, href, "aria-current": current ? "page" : undefined }, ...label);
  return h("nav", { "aria-label": "Pipelines" },
    server?.read_only === false && [item(linkTo([]), section === "", "Overview"), item(linkTo(["playground"]), section === "playground", "Playground")],
    pipelines.length > 0 && h("h2", null, "Pipelines"),
    pipelines.map((p) => {
      const condition = trouble ? "unknown" : conditionOf(p);
      return item(linkTo(["pipelines", p.name, "flow"]), section === "pipelines" && name === p.name, h("i", { class: `dot ${condition.replace(" ", "-")}`, title: condition }), p.name);
    }));
}

/** @param {{ refresh: () => void }} props */
function SignIn({ refresh }) {
  const token = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [hasTried, setTried] = useState(false);
  useEffect(() => token.current?.focus(), []);
  /** @param {Event} event */
  async function onSubmit(event) {
    event.preventDefault();
    signIn(token.current?.value ?? "");
    await call("server").then(refresh, () => setTried(true));
  }
  return h("form", { class: "card sign-in", onSubmit }, h("h1", { class: "brand" }, logo(), "Weir"),
    h("p", null, "Open the link that the server printed, or give its token: ", h("code", null, "WEIR_TOKEN"), ", or the content of ", h("code", null, ".weir/token"), " in its root folder."),
    hasTried && notice("fail", "That is not the token."),
    h("input", { ref: token, type: "password", "aria-label": "Token", placeholder: "Token", autocomplete: "off", required: true }), h("button", { class: "primary" }, "Sign in"));
}

/** @param {KeyboardEvent} event Digits choose a view, and / goes to its search box. */
function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || /** @type {Element} */ (event.target).matches("input, textarea")) return;
  const target = document.querySelector(event.key === "/" ? "input[type=search]" : `[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (target instanceof HTMLElement) {
    event.preventDefault();
    target.focus();
    target.click();
  }
}

addEventListener("keydown", shortcut);
takeToken();
render(h(Console, null), document.body);
