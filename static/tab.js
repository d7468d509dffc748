// The tab's title and icon show the page's state.
// It reads the first [data-status], and the number in [data-needs-you] (the attribute's value, or else its text).
(() => {
  const GOOD = "#1f9d4d", BAD = "#e03131", WARN = "#e8a100", ACTIVE = "#22b8cf", MUTED = "#868e96";
  const LOOKS = {
    running: ["▶", ACTIVE], active: ["▶", ACTIVE], planning: ["▶", ACTIVE], queued: ["○", MUTED],
    finished: ["✓", GOOD], completed: ["✓", GOOD], failed: ["✗", BAD], crashed: ["✗", BAD],
    paused: ["‖", WARN], waiting: ["!", WARN], stopped: ["■", MUTED], cancelled: ["■", MUTED],
    working: ["▶", ACTIVE], review: ["▶", ACTIVE], landing: ["▶", ACTIVE], done: ["✓", GOOD],
    proposed: ["!", WARN], blocked: ["!", WARN], rejected: ["■", MUTED],
  };
  const link = document.querySelector("link[rel=icon]");
  const plain = { title: document.title, icon: link.href };
  const logo = Object.assign(new Image(), { src: plain.icon });
  let shown = "";

  function withDot(colour) {
    const canvas = Object.assign(document.createElement("canvas"), { width: 64, height: 64 });
    const pen = canvas.getContext("2d");
    pen.drawImage(logo, 0, 0, 64, 64);
    for (const [radius, fill] of [[21, "#fff"], [16, colour]]) {
      pen.beginPath();
      pen.arc(44, 44, radius, 0, 2 * Math.PI);
      pen.fillStyle = fill;
      pen.fill();
    }
    return canvas.toDataURL();
  }

  function show() {
    const status = document.querySelector("[data-status]")?.dataset.status;
    const counter = document.querySelector("[data-needs-you]");
    const needs = parseInt(counter?.dataset.needsYou || counter?.textContent, 10) || 0;
    const [sign, tone] = LOOKS[status] || [];
    const title = `${needs ? `(${needs}) ` : ""}${sign ? `${sign} ${status} · ` : ""}${plain.title}`;
    if (title === shown) return;
    document.title = shown = title;
    const colour = needs && tone !== BAD ? WARN : tone;
    link.href = colour ? withDot(colour) : plain.icon;
  }

  logo.addEventListener("load", () => {
    show();
    const watched = { subtree: true, childList: true, characterData: true, attributeFilter: ["data-status", "data-needs-you"] };
    new MutationObserver(show).observe(document.body, watched);
  });

  // The server closes a socket with this code once its session has ended. Loading the page again leads to the sign-in.
  document.addEventListener("htmx:wsClose", ({ detail }) => detail.event.code === 4401 && location.reload());
})();
