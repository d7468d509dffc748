// A repeated click does nothing.
(() => {
  const PATIENCE = 15000; // with a form that has been sent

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
})();
