// What a person has unfolded, ticked or typed is theirs, whatever the server sends.
(() => {
  const { callbacks } = Idiomorph.defaults;
  const TEXT = "textarea, input:not([type=hidden], [type=checkbox])";
  const hasTyping = (node) => [...node.querySelectorAll(TEXT)].some((field) => field.value !== field.defaultValue);

  // A form that edits something stored follows the stored values until it is typed in. It then stays as it is, with
  // the fingerprints of what it showed, and news for it waits until it has been saved.
  const held = new Map();
  document.addEventListener("input", ({ target }) => target.form?.matches("[data-edits]") && !held.has(target.form) && held.set(target.form, null));
  callbacks.beforeNodeMorphed = (node, news) => {
    if (held.has(node)) held.set(node, news.cloneNode(true));
    return !held.has(node) && !(node.matches?.("[data-loads]") && node.id === news.id);
  };
  callbacks.beforeAttributeUpdated = (name, node) => {
    if (name === "tabindex") return node !== document.activeElement;
    if (name === "value" && node.form?.matches("[data-edits]")) return true;
    return !(["open", "checked", "value"].includes(name) && node.matches("details, textarea, input:not([type=hidden])"));
  };
  document.addEventListener("pawl:done", ({ target }) => {
    const news = held.get(target);
    held.delete(target);
    if (news) Idiomorph.morph(target, news);
  });
  // The other person's value has now been shown, so the next save counts.
  document.addEventListener("pawl:conflict", ({ target, detail }) => {
    const form = target.form ?? target;
    for (const [name, fingerprint] of Object.entries(detail.seen)) form.elements[name].value = fingerprint;
  });

  // An item that somebody else decides stays for as long as it holds words that were never sent.
  const sent = new WeakSet();
  document.addEventListener("htmx:beforeRequest", ({ target }) => target.closest(".item") && sent.add(target.closest(".item")));
  document.addEventListener("htmx:beforeOnLoad", ({ target, detail }) => detail.xhr.status === 200 || sent.delete(target.closest(".item")));
  callbacks.beforeNodeRemoved = (node) => {
    if (!node.matches?.(".item") || sent.has(node) || !hasTyping(node)) return true;
    if (!node.matches(".outdated")) markOutdated(node);
    return false;
  };
  function markOutdated(item) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const note = make("p", { className: "warn actions", role: "status", textContent: "This has been decided or changed meanwhile. What you typed was not sent." });
    for (const control of item.querySelectorAll("button, .button, [type=checkbox]")) control.remove();
    note.append(make("button", { textContent: "Close", onclick: () => item.remove() }));
    item.querySelector("header").after(note);
    item.classList.add("outdated");
  }

  // Words that were typed beside a link to the review go along to its form.
  document.addEventListener("click", ({ target }) => {
    const words = target.closest("[data-takes-words]")?.closest("form").elements.text.value;
    if (words) sessionStorage.setItem("pawl-review-words", words);
  });
})();
