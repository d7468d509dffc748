// Where the chart's points go. A score is never drawn as it was measured, since the machine's speed drifts:
// the best moves by each kept change's paired gain, and each attempt stands off the best by its own.
window.placePoints = (attempts, run) => {
  const points = attempts.map((attempt) => ({ ...attempt }));
  const stretches = [];
  let stretch, recordedBest = run.baseline;
  for (const point of points) {
    const isScored = point.score !== null;
    if (!stretch || (isScored && differ(stretch, point))) {
      stretch = { points: [], start: null, scorer: "", unit: "" };
      stretches.push(stretch);
      if (stretches.length > 1) recordedBest = null;
    }
    if (isScored) Object.assign(stretch, { scorer: point.scorer || stretch.scorer, unit: point.unit || stretch.unit });
    // autorize ran each once, beside nothing.
    if (isScored && !point.paired && !point.scorer && recordedBest !== null) {
      point.paired = { incumbent: recordedBest, score: point.score, low: point.score, high: point.score };
    }
    recordedBest = point.best_so_far ?? recordedBest;
    stretch.points.push(point);
  }
  const hasBaseline = run.baseline !== null && (!stretch || (stretches.length === 1 && !differ(stretch, run)));
  for (const each of stretches) place(each, hasBaseline ? run.baseline : null);
  if (stretches.length > 1) stretches.forEach(rescale);

  const first = stretches[0]?.start ?? (hasBaseline ? run.baseline : null);
  const isFromBaseline = hasBaseline || stretches[0]?.incumbent != null;
  if (first !== null && isFromBaseline) {
    const [score, unit] = hasBaseline ? [run.baseline, run.unit] : [stretches[0].incumbent, stretches[0].unit];
    points.unshift({ number: 0, score, unit, kind: "baseline", height: first, best: first, band: points[0]?.band ?? run.noise });
  }
  return { points, changes: stretches.slice(1).map((each) => each.points[0].number), unit: stretches.length > 1 ? "% of each scorer's start" : stretch?.unit || run.unit };

  function differ(one, other) {
    return ["scorer", "unit"].some((key) => one[key] && other[key] && one[key] !== other[key]);
  }

  function kindOf(point) {
    if (point.score === null) return "unscored";
    if (point.outcome === "merged") return run.undone.includes(point.number) ? "undone" : "merged";
    return point.is_held ? "held" : "discarded";
  }

  // One scorer's points. A gain moves the level by its share, or by its amount where a share makes no sense.
  function place(each, baseline) {
    const first = each.points.find((point) => point.score !== null);
    each.incumbent = first?.paired?.incumbent;
    let level = baseline ?? each.incumbent ?? null;
    let band = each.points.find((point) => point.noise !== null)?.noise ?? (stretches.length === 1 ? run.noise : 0);
    each.start = level ?? first?.score ?? null;
    for (const point of each.points) {
      const { paired } = point;
      Object.assign(point, { kind: kindOf(point), height: point.score });
      if (paired && level !== null) {
        const scale = level * paired.incumbent > 0 && paired.share !== null ? level / paired.incumbent : 1;
        const at = (score) => level + (score - paired.incumbent) * scale;
        Object.assign(point, { height: at(paired.score), low: at(paired.low), high: at(paired.high) });
        if (point.noise !== null && point.kind !== "undone") band = point.noise * scale;
      }
      if (point.kind === "merged") level = point.height;
      Object.assign(point, { best: level, band });
    }
  }

  // Scorers share no unit, so each is drawn as a percentage of where it started.
  function rescale(each) {
    const whole = Math.abs(each.start) || Math.max(...each.points.map((point) => Math.abs(point.height))) || 1;
    for (const point of each.points) {
      for (const key of ["height", "low", "high", "best", "band"]) if (point[key] != null) point[key] *= 100 / whole;
    }
    if (each.start !== null) each.start *= 100 / whole;
    each.points[0].start = each.start;
  }
};
