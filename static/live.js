// What every page needs around htmx: clocks, the lost-socket banner, refusals, and not moving what is being read.
(() => {
  const SILENCE = 10000; // the server speaks at least every three seconds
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
    renewWhatHasEnded();
    unfoldWhatHasBegun();
  });

  // A part that no socket sends is fetched again, once, when its selector first finds something.
  function renewWhatHasEnded() {
    for (const part of document.querySelectorAll("[data-renew-at]")) {
      if (!document.querySelector(part.dataset.renewAt)) continue;
      delete part.dataset.renewAt;
      htmx.ajax("GET", location.href, { source: part, target: part, select: `#${part.id}`, swap: "outerHTML" });
    }
  }

  function unfoldWhatHasBegun() {
    for (const fold of document.querySelectorAll("[data-unfold-at]")) {
      if (!document.querySelector(fold.dataset.unfoldAt)) continue;
      delete fold.dataset.unfoldAt;
      fold.open = true;
    }
  }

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
