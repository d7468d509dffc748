// The score chart: each attempt by outcome with its interval, and the best so far in its band of noise. A click opens the attempt.
(() => {
  const box = document.getElementById("chart");
  const legend = document.getElementById("chart-legend");
  const KINDS = [
    { label: "merged", tone: "good", mark: "●", has: (p) => p.outcome === "merged" },
    { label: "discarded", tone: "muted", mark: "○", has: (p) => p.outcome !== "merged" && p.score !== null },
  ];
  const BAND = 1.96;
  const CROWD = 300; // past this many attempts, marks shrink and intervals show only under the pointer
  const UNSCORED = { invalid: "bad", denied: "odd", killed: "warn" };
  const colour = (token) => getComputedStyle(box).getPropertyValue(`--${token}`).trim();
  const figure = (value) => (value === null ? "" : String(Number(value.toPrecision(6))));
  const unit = () => document.getElementById("figures").dataset.unit;
  const withUnit = (text) => (unit() ? `${text} ${unit()}` : text);
  let attempts = [], points = [], plot, isLog, isCrowded, axisUnit, shown, fetching = false;

  function showLegend(point) {
    const parts = point
      ? [["", point.number ? `Attempt ${point.number}: ${point.outcome} ${figure(point.score)}${point.reach ? ` ± ${Number(point.reach.toPrecision(2))}` : ""}${point.score === null ? "" : withUnit("")}` : withUnit(`Baseline ${figure(point.score)}`)]]
      : [["active", "— best so far"], ...KINDS.map((k) => [k.tone, `${k.mark} ${k.label}`]), ["bad", "× no score"]];
    if (!point && points.some((p) => p.noise)) parts.push(["active", "░ noise"], ...(isCrowded ? [] : [["muted", "│ 95% interval"]]));
    if (isLog && !point) parts.push(["muted", "log scale"]);
    legend.replaceChildren(...parts.map(([className, textContent]) =>
      Object.assign(document.createElement("span"), { className, textContent })));
  }

  // An attempt with no score has no height, so its mark sits on the axis.
  function drawUnscored(u) {
    const size = (isCrowded ? 1.5 : 3.5) * devicePixelRatio, y = u.bbox.top + u.bbox.height;
    u.ctx.save();
    u.ctx.lineWidth = 1.5 * devicePixelRatio;
    const tones = Object.fromEntries(["muted", ...Object.values(UNSCORED)].map((tone) => [tone, colour(tone)]));
    for (const point of points.filter((p) => p.score === null)) {
      const x = u.valToPos(point.number, "x", true);
      u.ctx.strokeStyle = tones[UNSCORED[point.outcome] || "muted"];
      u.ctx.stroke(new Path2D(`M${x - size} ${y - size}l${2 * size} ${2 * size}m0 ${-2 * size}l${-2 * size} ${2 * size}`));
    }
    u.ctx.restore();
  }

  // The band holds 95% of single runs of the best. It is drawn first, under the series.
  function drawUncertainty(u) {
    const { left, top, width, height } = u.bbox;
    const x = (number) => u.valToPos(number, "x", true);
    const y = (score) => u.valToPos(isLog ? Math.max(score, u.scales.y.min) : score, "y", true);
    const band = new Path2D(), frame = new Path2D();
    frame.rect(left, top, width, height);
    u.ctx.save();
    u.ctx.clip(frame);
    const apart = (p, q) => !q || p.best_so_far !== q.best_so_far || p.noise !== q.noise;
    const steps = points.filter((p, i) => apart(p, points[i - 1]));
    steps.forEach((p, i) => {
      if (!p.noise || p.best_so_far === null) return;
      const high = y(p.best_so_far + BAND * p.noise), end = steps[i + 1] ? x(steps[i + 1].number) : left + width;
      band.rect(x(p.number), high, end - x(p.number), y(p.best_so_far - BAND * p.noise) - high);
    });
    u.ctx.fillStyle = colour("active");
    u.ctx.globalAlpha = 0.12;
    u.ctx.fill(band);
    u.ctx.globalAlpha = 0.7;
    u.ctx.lineWidth = 1.5 * devicePixelRatio;
    for (const kind of isCrowded ? [] : KINDS) {
      const bars = points.filter((p) => p.reach && p.score !== null && kind.has(p));
      u.ctx.strokeStyle = colour(kind.tone);
      u.ctx.stroke(new Path2D(bars.map((p) => `M${x(p.number)} ${y(p.score - p.reach)}V${y(p.score + p.reach)}`).join("")));
    }
    u.ctx.restore();
  }

  // Thousands of rings are slow to draw, and hide each other. Pale specks show where they are dense.
  function drawCrowd(u) {
    if (!isCrowded) return;
    const size = 2 * devicePixelRatio;
    u.ctx.save();
    u.ctx.fillStyle = colour("muted");
    u.ctx.globalAlpha = 0.5;
    for (const p of points.filter(KINDS[1].has)) u.ctx.fillRect(u.valToPos(p.number, "x", true) - size / 2, u.valToPos(p.score, "y", true) - size / 2, size, size);
    u.ctx.restore();
  }

  function linearRange(u, low, high) {
    const edges = (centre, reach) => (centre === null || !reach ? [] : [centre - reach, centre + reach]);
    for (const edge of points.flatMap((p) => [...edges(p.score, p.reach), ...edges(p.best_so_far, BAND * p.noise)])) {
      [low, high] = [Math.min(low, edge), Math.max(high, edge)];
    }
    return low === null ? [0, 1] : uPlot.rangeNum(low, high, 0.1, true);
  }

  function build(data) {
    const axis = { stroke: colour("muted"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
    const dots = ({ tone, mark }) => ({
      stroke: colour(tone),
      paths: () => null,
      points: { show: !isCrowded || mark === "●", size: isCrowded ? 5 : 9, width: 1.5, fill: colour(mark === "●" ? tone : "card") },
    });
    plot?.destroy();
    axisUnit = unit();
    plot = new uPlot({
      width: box.clientWidth,
      height: box.clientHeight,
      padding: [18, 22, 0, 4],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: { x: { time: false, range: () => [points[0].number - 0.25, Math.max(points.at(-1).number, 5) + 0.25] }, y: isLog ? { distr: 3, range: (u, low, high) => [low / 1.6, high * 1.3] } : { range: linearRange } },
      axes: [
        { ...axis, size: 36, gap: 9, grid: { show: false }, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 1e5, 1e6] },
        { ...axis, size: 68, label: unit() || undefined, labelSize: 16, labelFont: `12px ${getComputedStyle(box).fontFamily}`, grid: { ...axis.grid, filter: (u, splits) => labelled(splits) }, filter: (u, splits) => labelled(splits),
          values: (u, splits) => splits.map((v) => (v === null ? "" : Math.abs(v) >= 1e7 ? v.toExponential(2) : figure(v))) },
      ],
      series: [{}, { stroke: colour("active"), width: 2, paths: uPlot.paths.stepped({ align: 1 }), points: { show: false } }, ...KINDS.map(dots)],
      hooks: {
        drawAxes: [drawUncertainty, drawCrowd],
        draw: [drawUnscored],
        setCursor: [(u) => {
          showLegend(points[u.cursor.idx]);
          u.over.classList.toggle("pointing", Boolean(points[u.cursor.idx]?.id));
        }],
      },
    }, data, box);
    plot.over.addEventListener("click", () => {
      const id = points[plot.cursor.idx]?.id;
      if (id) location.assign(`/attempts/${id}/`);
    });
  }

  const labelled = (splits) => (isLog ? splits.map((v) => (v !== null && /^[13]e/.test(v.toExponential(3).replace(".000", "")) ? v : null)) : splits);

  function draw(anew) {
    const figures = document.getElementById("figures").dataset;
    const baseline = parseFloat(figures.baseline);
    points = [...(isNaN(baseline) ? [] : [{ number: 0, score: baseline, best_so_far: baseline }]), ...attempts].map((p) => ({ ...p }));
    let noise = attempts.find((p) => p.noise !== null)?.noise ?? (parseFloat(figures.noise) || 0), latest = points[0];
    for (const point of points) {
      noise = point.noise ??= noise;
      // A round's lanes end out of order, and the one that ended last knows the best.
      if (point.fan_in && point.fan_in === latest.fan_in && point.ended_at < latest.ended_at) point.best_so_far = latest.best_so_far;
      else latest = point;
    }
    box.dataset.intervals = points.filter((p) => p.reach).length;
    box.dataset.points = points.length;
    box.ariaLabel = `Score by attempt: ${attempts.length} so far. The table below lists them.`;
    const scores = points.map((p) => p.score).filter((score) => score !== null);
    const low = scores.reduce((a, b) => Math.min(a, b), Infinity), high = scores.reduce((a, b) => Math.max(a, b), 0);
    const was = `${isLog} ${isCrowded}`;
    isCrowded = points.length > CROWD;
    isLog = low > 0 && high / low > 20;
    if (!points.length) {
      box.replaceChildren(Object.assign(document.createElement("p"), { className: "empty", textContent: "No scores yet. Each is drawn as it is measured." }));
      return;
    }
    showLegend();
    const data = [points.map((p) => p.number), points.map((p) => p.best_so_far), ...KINDS.map((k) => points.map((p) => (k.has(p) ? p.score : null)))];
    box.querySelector(".empty")?.remove();
    if (plot && !anew && axisUnit === unit() && was === `${isLog} ${isCrowded}`) plot.setData(data);
    else build(data);
  }

  async function catchUp() {
    const { completed, baseline } = document.getElementById("figures").dataset;
    const wanted = `${completed} ${baseline}`;
    if (fetching || wanted === shown) return;
    fetching = true;
    try {
      for (let batch; !batch || (batch.more && batch.points.length); ) {
        batch = await (await fetch(`${box.dataset.url}?after=${attempts.at(-1)?.number ?? 0}`)).json();
        attempts = attempts.concat(batch.points);
      }
      shown = wanted;
    } catch {
      return; // the next message on the socket tries again
    } finally {
      fetching = false;
    }
    draw();
    catchUp();
  }

  document.addEventListener("htmx:wsAfterMessage", catchUp);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(true));
  new ResizeObserver(() => plot?.setSize({ width: box.clientWidth, height: box.clientHeight })).observe(box);
  catchUp();
})();
