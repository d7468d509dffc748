// The inbox by keyboard. A key presses the control that carries it, in the item that has the focus.
document.addEventListener("keydown", (event) => {
  const item = event.target.closest(".item");
  if (event.key === "Escape") return item?.focus();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea, input:not([type=checkbox])")) return;
  const items = [...document.querySelectorAll(".item")];
  const step = { j: 1, k: -1 }[event.key];
  if (step) return items[item ? items.indexOf(item) + step : 0]?.focus();
  const control = item?.querySelector(event.key === "x" ? "[type=checkbox]" : `[data-key~="${CSS.escape(event.key)}"]`);
  if (!control?.checkVisibility()) return;
  event.preventDefault();
  if (control.matches("textarea, input:not([type=checkbox])")) control.focus();
  else control.click();
  if (control.matches("summary")) control.parentElement.querySelector("input:not([type=hidden])").focus();
});

// Deciding on the ticked items asks what each would ask alone, and doesn't pass over what was typed into one.
document.addEventListener("htmx:confirm", (event) => {
  const action = event.target.dataset.ticked;
  if (!action) return;
  const ticked = [...document.querySelectorAll(".item:has([name=item]:checked)")];
  const questions = ticked.flatMap((item) => {
    const typed = [...item.querySelectorAll("textarea, input:not([type])")].some((field) => field.value !== field.defaultValue);
    const own = action === "reject" && item.querySelector("[data-rejects][hx-confirm]")?.getAttribute("hx-confirm");
    const title = item.querySelector("header .grow").textContent;
    return [own, typed && `What you typed under “${title}” is sent only by its own buttons. Go on without it?`].filter(Boolean);
  });
  if (questions.length && !confirm(questions.join("\n\n"))) event.preventDefault();
});
