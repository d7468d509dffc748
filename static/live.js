// What every page needs around htmx: clocks, the lost-socket banner, refusals, repeated clicks, the focus,
// and not moving what is being read.
(() => {
  const SILENCE = 10000; // the server speaks at least every three seconds
  const PATIENCE = 15000; // with a form that has been sent
  const byId = (id) => document.getElementById(id);

  function span(seconds, round = Math.floor) {
    const units = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];
    const [size, unit] = units.find(([size]) => seconds >= size) || units[3];
    return round(seconds / size) + unit;
  }

  function showTimes() {
    for (const time of document.querySelectorAll("time[data-style]")) {
      const when = new Date(time.dateTime);
      const age = (Date.now() - when) / 1000;
      const clock = age < 60 ? span(Math.max(age, 0))
        : age < 3600 ? `${span(age)} ${Math.floor(age % 60)}s`
        : age < 86400 ? `${span(age)} ${Math.floor(age / 60) % 60}m` : span(age);
      const relative = age < -5 ? `in ${span(-age, Math.round)}` : age < 60 ? "just now" : `${span(age)} ago`;
      const text = time.dataset.style === "elapsed" ? clock : relative;
      if (time.textContent !== text) time.textContent = text;
      time.title = when.toLocaleString();
    }
  }
  showTimes();
  setInterval(showTimes, 1000);

  // A socket can die without closing, so silence counts as loss too.
  let socket, watchdog;
  function expectNews() {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => {
      byId("offline").hidden = false;
      socket.reconnect();
      expectNews();
    }, SILENCE);
  }
  htmx.config.wsReconnectDelay = () => 1000;
  document.addEventListener("htmx:wsOpen", (event) => {
    socket = event.detail.socketWrapper;
    expectNews();
  });
  document.addEventListener("htmx:wsClose", (event) => {
    byId("offline").hidden = false;
    if (event.detail.event.code === 1006) clearTimeout(watchdog); // htmx retries these by itself
  });
  document.addEventListener("htmx:wsAfterMessage", () => {
    byId("offline").hidden = true;
    expectNews();
    showTimes();
  });

  // What a person has unfolded, ticked or typed is theirs, whatever the server sends.
  Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name, node) =>
    !(name === "tabindex" && node === document.activeElement) &&
    !(["open", "checked", "value"].includes(name) && node.matches("details, textarea, input:not([type=hidden])"));

  // News for the output waits while someone has scrolled back in it, or selected some of it.
  const heldOutput = new Map(); // by the element that it is for
  function isBeingRead(output) {
    const selection = getSelection();
    return output.scrollTop < -8 || (!selection.isCollapsed && output.contains(selection.anchorNode));
  }
  document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
    if (!detail.target.matches("#output, #check-output")) return;
    detail.shouldSwap = !isBeingRead(detail.target);
    if (detail.shouldSwap) heldOutput.delete(detail.target);
    else heldOutput.set(detail.target, detail.fragment.firstElementChild);
  });
  setInterval(() => {
    for (const [output, news] of heldOutput) {
      if (isBeingRead(output)) continue;
      if (output.isConnected) Idiomorph.morph(output, news);
      heldOutput.delete(output);
    }
  }, 250);

  // The second half of a double click would press whatever has taken the button's place by then.
  document.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (event.detail < 2 || !button?.closest("[hx-post], form[method=post]")) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);
  // A control ignores a press while its request is under way. htmx would send it afterwards.
  document.addEventListener("htmx:confirm", (event) => {
    const { elt, triggeringEvent } = event.detail;
    if (["click", "submit"].includes(triggeringEvent?.type) && elt.matches(".htmx-request")) event.preventDefault();
  });
  // So does a plain form, though not for ever: a person may have stopped the page from loading.
  const sentAt = new Map();
  addEventListener("submit", (event) => {
    if (event.defaultPrevented || !event.target.matches("[method=post]")) return;
    if (Date.now() - sentAt.get(event.target) < PATIENCE) event.preventDefault();
    else sentAt.set(event.target, Date.now());
  });
  addEventListener("pageshow", () => sentAt.clear());

  // When what has the focus leaves the page, the focus goes to the next item, or else to the nearest thing that stays.
  const ITEM = ".item, li[id], tr[id]";
  let place; // the element with the focus before a swap, and for each thing around it, the items beside that
  function notePlace() {
    const focused = document.activeElement;
    const around = [];
    for (let node = focused; node && node !== document.body; node = node.parentElement) {
      const items = node.matches(ITEM) ? [...node.parentElement.children].filter((each) => each.matches(ITEM)) : [];
      const at = items.indexOf(node);
      around.push([node, ...items.slice(at + 1), ...items.slice(0, at).reverse()]);
    }
    place = { focused, around };
  }
  function keepPlace() {
    if (!place) return;
    const { focused, around } = place;
    place = null;
    if (document.activeElement !== document.body && document.activeElement.checkVisibility()) return;
    const stayed = around.flat().map((node) => (node.isConnected ? node : node.id && byId(node.id))).find((node) => node && node.checkVisibility());
    if (!stayed) return;
    const next = stayed.closest(ITEM) ?? stayed.querySelector(".item") ?? stayed;
    const target = stayed === focused || (focused.id && stayed.id === focused.id) ? stayed : next;
    if (target.tabIndex < 0) target.tabIndex = -1;
    target.focus({ preventScroll: !target.matches(":is(.item, li, tr)") || !usesKeys });
  }
  let usesKeys = false; // the page scrolls after the focus only for someone who follows it
  document.addEventListener("keydown", () => (usesKeys = true), true);
  for (const name of ["pointerdown", "wheel"]) document.addEventListener(name, () => (usesKeys = false), true);
  for (const name of ["htmx:wsBeforeMessage", "htmx:beforeSwap"]) document.addEventListener(name, notePlace);
  for (const name of ["htmx:wsAfterMessage", "htmx:afterSwap"]) document.addEventListener(name, keepPlace);

  function refuse(message) {
    const toast = Object.assign(document.createElement("div"), { className: "toast", textContent: message });
    toast.dataset.dismiss = "";
    byId("refusal").replaceChildren(toast);
  }
  document.addEventListener("htmx:sendError", () => refuse("The server can't be reached, so nothing was done."));
  document.addEventListener("htmx:responseError", ({ detail }) =>
    refuse(`The server refused that (${detail.xhr.status}). Reload the page and try again.`));
  document.addEventListener("click", ({ target }) => target.closest("[data-dismiss]") && byId("refusal").replaceChildren());
  document.addEventListener("change", ({ target }) => target.matches("#filters :is(select, [type=checkbox])") && target.form.submit());
  // A browser can't point at a wrong value that is folded away.
  document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  // A check is about the form as it was sent.
  document.addEventListener("input", ({ target }) => target.form?.querySelector("#check-outdated")?.removeAttribute("hidden"));
  document.addEventListener("pawl:done", ({ target }) => "keep" in target.dataset || target.reset?.());
  // A form that was fetched for one edit goes once that is saved or cancelled.
  document.addEventListener("reset", ({ target }) => "temporary" in target.dataset && setTimeout(() => target.remove()));
})();
