// The keyboard keeps its place.
(() => {
  const byId = (id) => document.getElementById(id);

  // A form that comes back refused starts at its first wrong field.
  document.querySelector("form [aria-invalid]")?.focus();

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
})();
