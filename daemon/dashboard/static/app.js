// Keeps the page current, and sends the owner's commands. The server writes all the HTML.
"use strict";

const root = document.documentElement;
const one = (selector) => document.querySelector(selector);

if (localStorage.theme) root.dataset.theme = localStorage.theme;
if (localStorage.token) root.dataset.signedIn = "";

function switchTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const current = root.dataset.theme ?? preferred;
  localStorage.theme = root.dataset.theme = current === "dark" ? "light" : "dark";
}

// Changes only what differs, so that scrolling, selection, focus and opened sections survive.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType !== Node.ELEMENT_NODE) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const olds = [...old.childNodes];
  const freshes = [...fresh.childNodes];
  freshes.forEach((child, index) => (olds[index] ? morph(olds[index], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

// A section is known by its summary, since a new banner above it moves it in the page.
const sections = () => [...document.querySelectorAll("details")];
const nameOf = (section) =>
  `${section.firstElementChild.textContent} ${sections()
    .filter((each) => each.firstElementChild.isEqualNode(section.firstElementChild))
    .indexOf(section)}`;

let refreshing = false;
let outdated = false;

async function refresh() {
  outdated = true;
  if (refreshing) return;
  refreshing = true;
  try {
    while (outdated) {
      outdated = false;
      const response = await fetch(location.href, { headers: { Accept: "text/html" } });
      if (response.status === 401) location.reload();
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      const page = fresh.querySelector("#page");
      if (!page) throw new Error(response.statusText);
      const opened = new Set(sections().filter((each) => each.open).map(nameOf));
      morph(one("#page"), page);
      sections().forEach((each) => (each.open = opened.has(nameOf(each))));
      document.title = fresh.title;
      if (stream.readyState === EventSource.OPEN) root.dataset.link = "live";
    }
  } catch {
    root.dataset.link = "lost";
  } finally {
    refreshing = false;
  }
}

let stream, silence;

// A browser has six connections to a host, so only a visible page keeps one.
function listen() {
  stream?.close();
  clearTimeout(silence);
  if (document.hidden || !one("#page")) return;
  const retry = (milliseconds) => {
    clearTimeout(silence);
    silence = setTimeout(() => {
      root.dataset.link = "lost";
      listen();
    }, milliseconds);
  };
  stream = new EventSource("/events");
  retry(25_000);
  stream.onmessage = () => {
    retry(25_000);
    refresh();
  };
  stream.onerror = () => {
    stream.close();
    retry(1_000);
    refresh(); // Only a page's own answer tells a changed token from a lost daemon.
  };
}

let toastTimer;

function toast(message, tone) {
  const box = one("#toast");
  box.textContent = message;
  box.className = `shown ${tone}`;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.classList.remove("shown"), tone === "good" ? 6_000 : 15_000);
}

function post(path, token, body) {
  return fetch(path, { method: "POST", headers: { Authorization: `Bearer ${token}` }, body });
}

async function signIn(token) {
  const response = await post("/session", token).catch(() => null);
  if (!response?.ok) {
    if (response?.status === 403 && token === localStorage.token) localStorage.removeItem("token");
    toast(response ? await response.text() : "Could not send that token.", "bad");
    return false;
  }
  localStorage.token = token;
  root.dataset.signedIn = "";
  return true;
}

async function signOut() {
  localStorage.removeItem("token");
  const response = await fetch("/session", { method: "DELETE" }).catch(() => null);
  if (response?.ok) location.reload();
  else toast("The daemon did not answer, so this browser may still look. Try again.", "bad");
}

// Resolves to whether the owner agreed, and is signed in.
function ask(question, verb) {
  const dialog = one("#ask");
  const field = dialog.querySelector("input");
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("[value=yes]").textContent = verb;
  field.value = dialog.returnValue = "";
  field.disabled = field.parentElement.hidden = Boolean(localStorage.token);
  dialog.showModal();
  if (field.disabled) dialog.querySelector("[value=no]").focus();
  return new Promise((resolve) => {
    dialog.onclose = () =>
      resolve(dialog.returnValue === "yes" && (field.disabled || signIn(field.value.trim())));
  });
}

async function instruct(button) {
  const { verb, subject = "", target, question } = button.dataset;
  const label = button.textContent.trim();
  const needsAsking = question || !localStorage.token;
  if (needsAsking && !(await ask(question ?? `${label}?`, label))) return;
  toast(`${label}…`, "accent");
  try {
    const command = JSON.stringify({ verb, subject, target });
    const response = await post("/instruct", localStorage.token, command);
    if (response.status === 401 || response.status === 403) localStorage.removeItem("token");
    if (!response.ok) return toast(await response.text(), "bad");
    const receipt = await response.json();
    // An order that the daemon has accepted may still fail at the venue.
    const tone = ["close", "flatten", "approve"].includes(verb) ? "accent" : "good";
    toast(receipt.message, receipt.accepted ? tone : "bad");
    refresh();
  } catch {
    toast("No answer came, so the command may or may not have been carried out.", "bad");
  }
}

async function enter(token) {
  if (!(await signIn(token)) || one("#page")) return;
  // Without this check, a browser that refuses cookies would reload for ever.
  if ((await fetch(location.href)).status !== 401) location.reload();
  else toast("This browser must allow cookies to stay signed in.", "bad");
}

const byLink = () => location.hash.startsWith("#token=");

function enterByLink() {
  if (!byLink()) return;
  const token = decodeURIComponent(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname + location.search);
  enter(token);
}

// The second tap of a double tap would land on whatever the first one opened or uncovered.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button, a")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.verb) instruct(button);
  else if (button?.id === "theme") switchTheme();
  else if (button?.id === "sign-out") signOut();
});
document.addEventListener("submit", (event) => {
  if (event.target.id !== "sign-in") return;
  event.preventDefault();
  enter(event.target.querySelector("input").value.trim());
});
document.addEventListener("change", ({ target }) => {
  if (target.matches("select")) target.form.submit();
});
document.addEventListener("visibilitychange", listen);
window.addEventListener("hashchange", enterByLink);
document.addEventListener("DOMContentLoaded", () => {
  // A restart of the daemon ends every cookie, and the kept token earns a new one.
  if (one("#sign-in") && localStorage.token && !byLink()) enter(localStorage.token);
  enterByLink();
  listen();
});
