// The settings pages hold several plain forms, and each loads the page anew. This asks before what can't be undone,
// and carries over the load what was typed into the other forms, and the keyboard's place.
(() => {
  const CARRIED = "pawl-settings";
  const PLACE = ".settings :is(li, .card)";
  const all = (selector) => [...document.querySelectorAll(selector)];
  const tab = () => document.querySelector(".settings .tabs [aria-current]")?.href;
  // No secret is written down: neither a password nor what a browser is told not to remember.
  const fields = () => all(".settings [method=post] :is(input, select)[id]:not([type=password], [autocomplete=off])");
  const valueOf = (field) => (field.type === "checkbox" ? "checked" : "value");
  const shown = new Map(fields().map((field) => [field, field[valueOf(field)]]));

  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    const question = submitter?.dataset.askFirst;
    if (question && !confirm(question)) return event.preventDefault();
    if (!form.matches(".settings [method=post]")) return;
    const typed = fields().filter((field) => field.form !== form && field[valueOf(field)] !== shown.get(field));
    sessionStorage.setItem(CARRIED, JSON.stringify({
      tab: tab(),
      typed: Object.fromEntries(typed.map((field) => [field.id, field[valueOf(field)]])),
      place: form.querySelector(":focus-visible") ? all(PLACE).indexOf(form.closest(PLACE)) : -1,
    }));
  });

  const carried = JSON.parse(sessionStorage.getItem(CARRIED));
  sessionStorage.removeItem(CARRIED);
  if (!carried || carried.tab !== tab()) return;
  for (const field of fields()) if (field.id in carried.typed) field[valueOf(field)] = carried.typed[field.id];
  if (carried.place < 0) return;
  // A row that has gone leaves its place to the next.
  const next = document.querySelector(".settings :is([aria-invalid], .secret)") ?? all(PLACE)[carried.place];
  if (next?.tabIndex < 0) next.tabIndex = -1;
  next?.focus();
})();
