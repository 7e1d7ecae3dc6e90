// Charts over time, as SVG.

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} colour
 * @property {(sample: Sample) => number | null} value
 *
 * @typedef {object} Chart
 * @property {Series[]} series
 * @property {(value: number) => string} format
 * @property {"lines" | "logarithmic" | "stacked"} kind
 * @property {number} [leastTop] Keeps an idle server's noise from filling the chart.
 *
 * @typedef {object} View
 * @property {Sample[]} samples
 * @property {number} start
 * @property {number} end
 * @property {number | null} pointer How far across the charts the pointer is, from 0 to 1.
 */

const MARGIN = { left: 54, right: 6, top: 8, bottom: 20 };
const CHART_HEIGHT = 150;
/** Samples further apart than this, in milliseconds, are not joined. */
const LONGEST_STEP = 5000;

/**
 * Round values that span the data, lowest first.
 * @param {Chart} chart
 * @param {number[]} values
 */
function chooseTicks(chart, values) {
  if (chart.kind === "logarithmic") {
    const powers = values.length ? values.map(Math.log10) : [-3.5, -2.5];
    const low = Math.floor(Math.min(...powers));
    return Array.from({ length: Math.floor(Math.max(...powers)) + 2 - low }, (_, at) => 10 ** (low + at));
  }
  const top = Math.max(chart.leastTop ?? 1, ...values);
  const unit = 10 ** Math.floor(Math.log10(top / 4));
  const step = unit * ([1, 2, 5].find((factor) => 4 * factor * unit >= top) ?? 10);
  return Array.from({ length: Math.ceil(top / step) + 1 }, (_, at) => at * step);
}

/**
 * Splits samples into the unbroken stretches that satisfy a test.
 * @param {Sample[]} samples
 * @param {(sample: Sample) => boolean} test
 */
function stretches(samples, test) {
  /** @type {Sample[][]} */
  const found = [];
  samples.forEach((sample, at) => {
    if (!test(sample)) return;
    const previous = samples[at - 1];
    if (!previous || !test(previous) || sample.time - previous.time > LONGEST_STEP) found.push([]);
    found[found.length - 1].push(sample);
  });
  return found;
}

/**
 * The height of a series, which in a stacked chart includes those before it.
 * @param {Chart} chart
 * @param {number} position
 * @param {Sample} sample
 */
function heightOf(chart, position, sample) {
  if (chart.kind !== "stacked") return chart.series[position].value(sample);
  return chart.series.slice(0, position + 1).reduce((sum, series) => sum + (series.value(sample) ?? 0), 0);
}

/**
 * @param {HTMLElement} container
 * @param {Chart} chart
 * @param {View} view
 */
function drawChart(container, chart, { samples, start, end, pointer }) {
  const [left, right] = [MARGIN.left, container.clientWidth - MARGIN.right];
  const [top, bottom] = [MARGIN.top, CHART_HEIGHT - MARGIN.bottom];
  const heights = samples.flatMap((sample) => chart.series.flatMap((_, at) => heightOf(chart, at, sample) ?? []));
  const ticks = chooseTicks(chart, heights);
  const scale = chart.kind === "logarithmic" ? Math.log10 : Number;
  const [low, high] = [scale(ticks[0]), scale(ticks[ticks.length - 1])];
  /** @param {number} time */
  const x = (time) => left + (Math.max(time - start, 0) / (end - start)) * (right - left);
  /** @param {number} value */
  const y = (value) => bottom - ((scale(value) - low) / (high - low)) * (bottom - top);

  const picture = svg("svg", { role: "img", "aria-label": chart.series.map((series) => series.name).join(", ") });
  const checkpoints = stretches(samples, (sample) => sample.checkpoint);
  for (const stretch of checkpoints) {
    const [from, to] = [x(stretch[0].time - 1000), x(stretch[stretch.length - 1].time)];
    picture.append(svg("rect", { class: "checkpoint", x: from, y: top, width: Math.max(to - from, 2), height: bottom - top }));
  }
  for (const tick of ticks) {
    picture.append(svg("line", { class: "rule", x1: left, x2: right, y1: y(tick), y2: y(tick) }));
    picture.append(svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, chart.format(tick)));
  }
  for (const [share, anchor] of /** @type {const} */ ([[0, "start"], [0.5, "middle"], [1, "end"]])) {
    const time = start + share * (end - start);
    picture.append(svg("text", { x: x(time), y: CHART_HEIGHT - 4, "text-anchor": anchor }, formatClock(time)));
  }
  // Last first, so that the first series is in front.
  for (const [at, series] of [...chart.series.entries()].reverse()) {
    const colour = `var(--${series.colour})`;
    for (const stretch of stretches(samples, (sample) => heightOf(chart, at, sample) !== null)) {
      const points = stretch.map((sample) => `${x(sample.time)},${y(heightOf(chart, at, sample) ?? 0)}`).join(" ");
      // A lone sample is widened, or it would not show.
      const line = `M${points}${stretch.length === 1 ? "h-2" : ""}`;
      const area = `${line}V${bottom}H${x(stretch[0].time)}Z`;
      picture.append(svg("path", chart.kind === "stacked" ? { d: area, fill: colour } : { class: "line", d: line, stroke: colour }));
    }
  }

  const pointed = pointer === null ? undefined : samples.find((sample) => sample.time >= start + pointer * (end - start));
  if (pointed) picture.append(svg("line", { class: "cursor", x1: x(pointed.time), x2: x(pointed.time), y1: top, y2: bottom }));
  const legend = drawLegend(chart, pointed ?? samples[samples.length - 1]);
  if (checkpoints.length) legend.append(html("span.muted", swatch("shade"), "Checkpoint"));
  if (pointed) legend.append(html("span.muted", `at ${formatClock(pointed.time)}`));
  container.replaceChildren(picture, legend);
}

/**
 * @param {Chart} chart
 * @param {Sample | undefined} sample
 */
function drawLegend(chart, sample) {
  const entries = chart.series.map((series) => {
    const value = sample ? series.value(sample) : null;
    return html("span", swatch(series.colour), `${series.name} `, html("b", value === null ? "–" : chart.format(value)));
  });
  return html("div.legend", ...entries);
}
