// The score chart: each attempt by outcome with its interval, and the best so far in its band of noise. A click opens the attempt.
// chart-points.js says where each point goes.
(() => {
  const box = document.getElementById("chart");
  const legend = document.getElementById("chart-legend");
  const KINDS = {
    merged: { label: "merged", tone: "good", isFilled: true },
    discarded: { label: "discarded", tone: "muted" },
    held: { label: "held", tone: "active" },
    undone: { label: "not credited", tone: "bad" },
  };
  const BAND = 1.96;
  const CROWD = 300; // past this many attempts, marks shrink and intervals show only under the pointer
  const UNSCORED = { invalid: "bad", denied: "odd", killed: "warn" };
  const colour = (token) => getComputedStyle(box).getPropertyValue(`--${token}`).trim();
  const figure = (value, digits = 6) => (value === null ? "" : String(Number(value.toPrecision(digits))));
  const toneOf = (point) => (point.is_implausible && point.kind === "merged" ? "warn" : KINDS[point.kind].tone);
  const marked = () => points.filter((p) => p.kind in KINDS);
  let attempts = [], points = [], changes = [], plot, isLog, isCrowded, unit, shown, fetching = false;

  function describe(point) {
    const score = point.score === null ? "" : `${figure(point.score)} ${point.unit}`.trim();
    if (!point.number) return `Baseline ${score}`;
    const name = point.includes.length ? `Combination ${point.number}` : `Attempt ${point.number}`;
    const what = `${name}: ${KINDS[point.kind]?.label ?? point.outcome} ${score}`.trim();
    return [what, point.paired?.words, point.is_implausible && "implausible"].filter(Boolean).join(", ");
  }

  function keys() {
    const any = (test) => points.some(test);
    const kinds = Object.entries(KINDS).filter(([kind]) => kind === "merged" || any((p) => p.kind === kind));
    return [
      ["active", "— best so far"],
      ...kinds.map(([, kind]) => [kind.tone, `${kind.isFilled ? "●" : "○"} ${kind.label}`]),
      any((p) => p.includes?.length) && ["muted", "◇ combination"],
      any((p) => p.is_implausible && p.kind === "merged") && ["warn", "● implausible"],
      any((p) => p.kind === "unscored") && ["bad", "× no score"],
      any((p) => p.band) && ["active", "░ noise"],
      any((p) => p.high > p.low) && !isCrowded && ["muted", "│ 95% interval"],
      changes.length && ["warn", "┆ new scorer"],
      isLog && ["muted", "log scale"],
    ].filter(Boolean);
  }

  function showLegend(point) {
    legend.replaceChildren(...(point ? [["", describe(point)]] : keys()).map(([className, textContent]) =>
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

  const isNewScorer = (point) => changes.includes(point.number);
  const xOf = (u, number) => u.valToPos(number, "x", true);
  const yOf = (u, height) => u.valToPos(isLog ? Math.max(height, u.scales.y.min) : height, "y", true);

  // The best so far, in the band that holds 95% of its single runs. Both break where the scorer changes.
  function drawBest(u) {
    const { left, top, width, height } = u.bbox;
    const line = new Path2D(), band = new Path2D(), frame = new Path2D();
    const isStep = (p, q) => !q || p.best !== q.best || p.band !== q.band || isNewScorer(p);
    const steps = points.filter((p, i) => p.best !== null && isStep(p, points[i - 1]));
    const from = (p) => xOf(u, p.number - (isNewScorer(p) ? 0.5 : 0));
    steps.forEach((p, i) => {
      const end = steps[i + 1] ? from(steps[i + 1]) : xOf(u, points.at(-1).number);
      if (isNewScorer(p) || !i) line.moveTo(from(p), yOf(u, p.start ?? p.best));
      if (isNewScorer(p)) line.lineTo(xOf(u, p.number), yOf(u, p.start ?? p.best));
      line.lineTo(xOf(u, p.number), yOf(u, p.best));
      line.lineTo(end, yOf(u, p.best));
      const high = yOf(u, p.best + BAND * p.band), start = xOf(u, p.number);
      band.rect(start, high, (steps[i + 1] ? end : left + width) - start, yOf(u, p.best - BAND * p.band) - high);
    });
    frame.rect(left, top, width, height);
    u.ctx.save();
    u.ctx.clip(frame);
    u.ctx.fillStyle = u.ctx.strokeStyle = colour("active");
    u.ctx.lineWidth = 2 * devicePixelRatio;
    u.ctx.stroke(line);
    u.ctx.globalAlpha = 0.12;
    u.ctx.fill(band);
    u.ctx.restore();
  }

  function drawScorerChanges(u) {
    u.ctx.save();
    u.ctx.strokeStyle = colour("warn");
    u.ctx.lineWidth = 1.5 * devicePixelRatio;
    u.ctx.setLineDash([4 * devicePixelRatio, 4 * devicePixelRatio]);
    u.ctx.stroke(new Path2D(changes.map((number) => `M${xOf(u, number - 0.5)} ${u.bbox.top}v${u.bbox.height}`).join("")));
    u.ctx.restore();
  }

  // An attempt is a circle, and a combination a diamond. Thousands of rings are slow to draw, and hide each other:
  // pale specks then show where the attempts that weren't kept are dense.
  function drawMarks(u) {
    const { ctx } = u, size = (isCrowded ? 2.5 : 4) * devicePixelRatio, speck = 2 * devicePixelRatio;
    const tones = Object.fromEntries(["card", "warn", ...Object.values(KINDS).map((k) => k.tone)].map((tone) => [tone, colour(tone)]));
    ctx.save();
    ctx.lineWidth = 1.5 * devicePixelRatio;
    for (const point of marked()) {
      const x = xOf(u, point.number), y = yOf(u, point.height);
      ctx.strokeStyle = ctx.fillStyle = tones[toneOf(point)];
      ctx.globalAlpha = 0.6;
      if (isCrowded && point.outcome !== "merged") {
        ctx.fillRect(x - speck / 2, y - speck / 2, speck, speck);
        continue;
      }
      if (!isCrowded && point.high > point.low) ctx.stroke(new Path2D(`M${x} ${yOf(u, point.low)}V${yOf(u, point.high)}`));
      const corner = 1.5 * size, mark = new Path2D();
      if (point.includes.length) mark.addPath(new Path2D(`M${x - corner} ${y}l${corner} ${-corner}l${corner} ${corner}l${-corner} ${corner}z`));
      else mark.arc(x, y, size, 0, 2 * Math.PI);
      if (!KINDS[point.kind].isFilled) ctx.fillStyle = tones.card;
      ctx.globalAlpha = 1;
      ctx.fill(mark);
      ctx.stroke(mark);
    }
    ctx.restore();
  }

  // Every mark and interval is inside it. So is the band, unless the scale is a log's, which has no room for zero.
  function range() {
    const bands = isLog ? [] : points.flatMap((p) => (p.best === null ? [] : [p.best - BAND * p.band, p.best + BAND * p.band]));
    const [low, high] = extremes([...heights(), ...bands]);
    if (low > high) return [0, 1];
    if (isLog) return [low / 1.6, high * 1.3];
    const margin = (high - low) / 10 || Math.abs(high) / 10 || 1;
    return [low - margin, high + margin];
  }

  const heights = () => points.flatMap((p) => [p.height, p.best, p.start, ...(isCrowded ? [] : [p.low, p.high])]).filter((v) => v != null);
  const extremes = (values) => [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];

  function build(data) {
    const axis = { stroke: colour("muted"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
    plot?.destroy();
    plot = new uPlot({
      width: box.clientWidth,
      height: box.clientHeight,
      padding: [18, 22, 0, 4],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: { x: { time: false, range: () => [points[0].number - 0.25, Math.max(points.at(-1).number, 5) + 0.25] }, y: { distr: isLog ? 3 : 1, range } },
      axes: [
        { ...axis, size: 36, gap: 9, grid: { show: false }, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 1e5, 1e6] },
        { ...axis, size: 68, label: unit || undefined, labelSize: 16, labelFont: `12px ${getComputedStyle(box).fontFamily}`, ...(isLog && { splits: logSplits, filter: (u, splits) => splits }),
          values: (u, splits) => splits.map((v) => (Math.abs(v) >= 1e8 ? v.toExponential(2) : figure(v, 8))) },
      ],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: {
        drawAxes: [drawBest, drawScorerChanges],
        draw: [drawUnscored, drawMarks],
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

  // 1 and 3 of each power of ten. uPlot's own never ends on an axis that starts just below 0.1, 0.01 and so on.
  function logSplits(u, axis, min, max) {
    const splits = [];
    for (let power = Math.floor(Math.log10(min)); power <= Math.log10(max); power++) splits.push(Number(`1e${power}`), Number(`3e${power}`));
    return splits.filter((v) => min <= v && v <= max);
  }

  function draw(anew) {
    const figures = document.getElementById("figures").dataset;
    const baseline = parseFloat(figures.baseline);
    const was = `${isLog} ${isCrowded} ${unit}`;
    ({ points, changes, unit } = placePoints(attempts, {
      baseline: isNaN(baseline) ? null : baseline,
      noise: parseFloat(figures.noise) || 0,
      scorer: figures.scorer,
      unit: figures.unit,
      undone: figures.undone.split(" ").map(Number),
    }));
    box.dataset.intervals = points.filter((p) => p.high > p.low).length;
    box.dataset.points = points.length;
    box.dataset.scorerChanges = changes.length;
    box.ariaLabel = `Paired gains by attempt: ${attempts.length} so far. The table below lists them.`;
    isCrowded = points.length > CROWD;
    const [low, high] = extremes(heights());
    isLog = low > 0 && high / low > 20;
    if (!points.length) {
      box.replaceChildren(Object.assign(document.createElement("p"), { className: "empty", textContent: "No scores yet. Each is drawn as it is measured." }));
      return;
    }
    showLegend();
    const data = [points.map((p) => p.number), points.map((p) => p.height ?? p.best)];
    box.querySelector(".empty")?.remove();
    if (plot && !anew && was === `${isLog} ${isCrowded} ${unit}`) plot.setData(data);
    else build(data);
  }

  async function catchUp() {
    const { completed, baseline, undone, scorer } = document.getElementById("figures").dataset;
    const wanted = `${completed} ${baseline} ${undone} ${scorer}`;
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
