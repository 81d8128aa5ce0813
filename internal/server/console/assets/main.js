// The console's frame: signing in, the list of pipelines, routing and polling.

/** @import { Info, Pipeline, View } from "../types.js" */
import { Refusal, call, pathOf, signIn } from "./api.js";
import { h, paint, put } from "./dom.js";
import { empty, logo, notice } from "./parts.js";
import { TABS, linkTo, overview, pipelinePage } from "./pipeline.js";
import { playgroundPage } from "./playground.js";
import { themeButton } from "./theme.js";

const POLL_EVERY = 1000;
const [menu, content, connection, failure] = [h("nav", { "aria-label": "Pipelines" }), h("div"), h("div"), h("div")];
const version = h("span", { class: "quiet" });
const frame = h("div", { class: "frame" },
  h("aside", {}, h("a", { class: "brand", href: linkTo() }, logo(), "Weir"), menu, h("footer", {}, themeButton(localStorage), version)),
  h("main", {}, connection, failure, content));

/** @type {Info | undefined} */
let server;
/** @type {{ section: string, name: string, view?: View }} */
let place = { section: "", name: "" };
let [timer, round] = [0, 0];

/** @param {string} part Of a link, which may have been cut short. */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function route() {
  const linked = /^#token=(.+)/.exec(location.hash);
  if (linked) {
    signIn(linked[1]);
    history.replaceState(null, "", location.pathname);
  }
  const [, section = "", name = "", tab = ""] = location.hash.split("/").map(decode);
  place.view?.close?.();
  place = { section, name };
  put(failure);
  if (server && section === "pipelines") {
    place.view = pipelinePage(name, TABS.has(tab) ? tab : "flow", !server.read_only && poll);
  }
  put(content, place.view?.element ?? (server && section === "playground" ? playgroundPage(name, deploy) : h("div", { class: "home" })));
  document.title = name ? `${name} · Weir` : "Weir";
  poll();
}

async function refresh() {
  if (!server) {
    server = /** @type {Info} */ (await call("server"));
    version.textContent = version.title = server.version;
    put(document.body, frame);
    route();
    return;
  }
  const { section, name, view } = place;
  const { pipelines } = /** @type {{ pipelines: Pipeline[] }} */ (await call("pipelines"));
  paint(menu, [pipelines.map((p) => [p.name, p.status]), section, name], () => menuItems(pipelines));
  const home = content.querySelector(".home");
  if (home && server.read_only) {
    location.replace(linkTo("pipelines", pipelines[0].name, "flow"));
  } else if (home) {
    paint(home, pipelines.map((p) => ({ ...p, taken: "" })), () => overview(pipelines));
  } else if (view && pipelines.some((p) => p.name === name)) {
    if (view === place.view && !view.element.isConnected) {
      route();
      return;
    }
    const pipeline = /** @type {Pipeline} */ (await call(pathOf(name)));
    if (view === place.view) await view.update(pipeline);
  } else if (view && view === place.view) {
    view.close?.();
    put(content, empty(`There is no pipeline ${name}`, "It may have been deleted."));
  }
}

async function poll() {
  const mine = ++round;
  clearTimeout(timer);
  try {
    if (!document.hidden || !server) await refresh();
    paint(connection, "", () => []);
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      askForToken();
      return;
    }
    const message = error instanceof Refusal ? error.message : "The server cannot be reached. Trying again…";
    if (!frame.isConnected) put(document.body, frame);
    paint(connection, message, () => notice("warn", message));
  }
  if (mine === round) timer = setTimeout(poll, POLL_EVERY);
}

/** @param {Pipeline[]} pipelines */
function menuItems(pipelines) {
  /** @type {(href: string, current: boolean, ...label: (string | Node)[]) => HTMLElement} */
  const item = (href, current, ...label) => h("a", { href, "data-id": href, "aria-current": current ? "page" : undefined }, label);
  return [
    ...server?.read_only ? [] : [item(linkTo(), place.section === "", "Overview"), item(linkTo("playground"), place.section === "playground", "Playground")],
    pipelines.length > 0 && h("h2", {}, "Pipelines"),
    ...pipelines.map(({ name, status }) => item(linkTo("pipelines", name, "flow"), place.section === "pipelines" && place.name === name,
      h("i", { class: `dot ${status}`, title: status }), name)),
  ];
}

function askForToken() {
  const retrying = document.querySelector(".sign-in") !== null;
  const token = h("input", { type: "password", "aria-label": "Token", placeholder: "Token", autocomplete: "off", required: true });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    signIn(token.value);
    poll();
  };
  server = undefined;
  place.view?.close?.();
  put(document.body, h("form", { class: "card sign-in", submit }, h("h1", { class: "brand" }, logo(), "Weir"),
    h("p", {}, "Open the link that the server printed, or give its token: ", h("code", {}, "WEIR_TOKEN"), ", or the content of ", h("code", {}, ".weir/token"), "."),
    retrying && notice("fail", "That is not the token."), token, h("button", { class: "primary" }, "Sign in")));
  token.focus();
}

/**
 * @param {string} name
 * @param {string} source
 */
async function deploy(name, source) {
  const { pipelines } = /** @type {{ pipelines: Pipeline[] }} */ (await call("pipelines"));
  if (pipelines.some((p) => p.name === name) && !confirm(`Replace ${name}? Its state is handed over.`)) return;
  try {
    await call(pathOf(name), { method: "PUT", body: source });
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409 && error.message.endsWith("?reset=true"))) throw error;
    if (!confirm(`${error.message.slice(0, error.message.lastIndexOf("\n"))}\n\nDiscard that state, and go on from where the inputs have got to?`)) return;
    await call(`${pathOf(name)}?reset=true`, { method: "PUT", body: source });
  }
  location.hash = linkTo("pipelines", name, "flow");
}

/** @param {KeyboardEvent} event 1 to 4 choose a view, and / goes to its search box. */
function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || /** @type {Element} */ (event.target).matches("input, textarea")) return;
  const target = event.key === "/" ? content.querySelector("input[type=search]") : content.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (target instanceof HTMLElement) {
    event.preventDefault();
    target.focus();
    target.click();
  }
}

addEventListener("keydown", shortcut);
addEventListener("hashchange", route);
addEventListener("unhandledrejection", ({ reason }) => put(failure, notice("fail", reason instanceof Error ? reason.message : String(reason))));
route();
