// Comments on a diff's lines. Until they are sent they are drafts, which outlive a reload.
htmx.onLoad(() => {
  const form = document.querySelector("#review:not(.ready)"); // it comes later to the page of an attempt at work
  if (!form) return;
  form.classList.add("ready");
  const store = `pawl-review ${location.pathname} ${form.elements.commit.value}`;
  const saved = JSON.parse(localStorage.getItem(store)) ?? { text: "", drafts: {} };
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function placeOf(button) {
    const row = button.closest("tr");
    const place = { path: row.closest(".diff").dataset.path, side: row.matches(".del") ? "old" : "new", line: Number(button.textContent) };
    return { key: JSON.stringify(place), row, place };
  }

  function save() {
    const comments = Object.values(saved.drafts).filter((draft) => draft.text.trim());
    saved.text = form.elements.text.value;
    form.elements.comments.value = JSON.stringify(comments);
    document.getElementById("drafted").textContent = comments.length ? `${comments.length} on ${comments.length > 1 ? "lines" : "a line"}` : "";
    if (comments.length || saved.text) localStorage.setItem(store, JSON.stringify(saved));
    else localStorage.removeItem(store);
  }

  function open(button) {
    const { key, row, place } = placeOf(button);
    if (row.nextElementSibling?.matches(".draft")) return row.nextElementSibling.querySelector("textarea");
    const draft = (saved.drafts[key] ??= { ...place, quote: row.lastElementChild.textContent, text: "" });
    const box = make("textarea", { value: draft.text, rows: 2, ariaLabel: `Your comment on line ${place.line}`, placeholder: "What should change here?" });
    const discard = make("button", { type: "button", className: "quiet", textContent: "Discard" });
    const holder = make("tr", { className: "remark draft" });
    [0, 1, 2].forEach(() => holder.insertCell());
    holder.lastChild.append(box, discard);
    row.after(holder);
    box.addEventListener("input", () => {
      draft.text = box.value;
      save();
    });
    box.addEventListener("keydown", ({ key }) => key === "Escape" && (box.value.trim() ? button.focus() : discard.click()));
    discard.addEventListener("click", () => {
      delete saved.drafts[key];
      holder.remove();
      button.focus();
      save();
    });
    return box;
  }

  // Each line's number becomes a button, in the files that have come since the last call.
  function restore() {
    for (const row of document.querySelectorAll(".diff table:not(.reviewable) :is(.add, .del, .same)")) {
      const cell = row.cells[row.matches(".del") ? 0 : 1];
      const ariaLabel = `Comment on ${row.matches(".del") ? "removed " : ""}line ${cell.textContent}`;
      cell.replaceChildren(make("button", { type: "button", textContent: cell.textContent, ariaLabel }));
      if (saved.drafts[placeOf(cell.firstChild).key]?.text) open(cell.firstChild);
    }
    for (const table of document.querySelectorAll(".diff table")) table.classList.add("reviewable");
  }
  document.addEventListener("click", ({ target }) => {
    const button = target.closest(".diff tr:not(.remark) td:not(:last-child)")?.parentElement.querySelector("button");
    if (button) open(button).focus();
  });
  document.addEventListener("htmx:afterSettle", restore);
  form.elements.text.addEventListener("input", save);
  form.addEventListener("pawl:done", () => {
    localStorage.removeItem(store);
    if (form.dataset.then) location.assign(form.dataset.then);
    else location.reload();
  });
  form.elements.text.value = [saved.text, sessionStorage.getItem("pawl-review-words")].filter(Boolean).join("\n\n");
  sessionStorage.removeItem("pawl-review-words");
  restore();
  save();
});
