// Shows the page that the address names, keeps it current, and sends its forms to the API.
"use strict";

const REFRESH_MS = 3000;
const main = document.querySelector("main");
const signIn = document.getElementById("sign-in");
let shown = null;
let latest = 0;
let timer;

function tell(id, text) {
  Object.assign(document.getElementById(id), { textContent: text, hidden: !text });
}

async function call(method, path, body) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
  if (response.ok) return response.text();
  const { error } = await response.json();
  throw Object.assign(new Error(error.message), { status: response.status });
}

function show(html) {
  // Replacing the page would wipe out what is being typed.
  if (html === shown || (shown !== null && main.querySelector("input:focus"))) return;
  const open = new Set([...main.querySelectorAll("details[open]")].map((part) => part.id));
  const typed = [...main.querySelectorAll("input")].map((input) => [input.name, input.value]);
  const kept = new Map(shown === null ? [] : typed);
  main.innerHTML = shown = html;
  main.querySelectorAll("details").forEach((part) => (part.open ||= open.has(part.id)));
  main.querySelectorAll("input").forEach((input) => (input.value = kept.get(input.name) ?? ""));
}

async function refresh() {
  const turn = ++latest;
  const began = performance.now();
  const golem = location.hash.match(/^#golem=(.+)/);
  clearTimeout(timer);
  try {
    const html = await call("GET", golem ? `pages/golem?id=${golem[1]}` : "pages/overview");
    if (turn !== latest) return;
    show(html);
    tell("trouble", "");
    signIn.hidden = true;
  } catch (error) {
    if (turn !== latest) return;
    if (error.status === 401 || error.status === 403) {
      tell("trouble", sessionStorage.getItem("token") ? error.message : "");
      signIn.hidden = false;
      return show("");
    }
    const passing = !error.status || error.status >= 429;
    tell("trouble", passing ? `No answer, so this may be out of date. Trying again. (${error.message})` : error.message);
  }
  timer = setTimeout(refresh, Math.max(REFRESH_MS, 4 * (performance.now() - began)));
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", signIn.token.value.replace(/[^\x21-\x7e]/g, ""));
  signIn.reset();
  refresh();
});

main.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { target: form, submitter: button } = event;
  if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
  const fields = [...new FormData(form, button)].filter(([, value]) => value !== "");
  button.disabled = true;
  try {
    await call(form.dataset.method, form.dataset.path, Object.fromEntries(fields));
    tell("refusal", "");
    document.activeElement.blur();
  } catch (error) {
    tell("refusal", error.message);
    scrollTo(0, 0);
  }
  button.disabled = false;
  refresh();
});

addEventListener("hashchange", () => {
  shown = null;
  tell("refusal", "");
  scrollTo(0, 0);
  refresh();
});
refresh();
