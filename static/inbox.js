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
  if (control.matches("summary")) control.parentElement.querySelector("input").focus();
});
