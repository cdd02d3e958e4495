// Charts from plain descriptions, in the page's colours. Reports carry a copy of this file, so it imports nothing.

const ROW_PIXELS = 34;
const LABEL_LENGTH = 26;
const drawn = new Map();

/** `spec.type` is "bars", "intervals" or "lines". */
export function chart(spec, title) {
  const frame = document.createElement("div");
  const canvas = frame.appendChild(document.createElement("canvas"));
  const rows = spec.estimates ?? (spec.flat ? spec.labels : null);
  frame.className = "chart";
  if (rows)
    frame.style.minHeight = `${70 + rows.length * (spec.estimates ? ROW_PIXELS + 8 : ROW_PIXELS - 8)}px`;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `Chart: ${title}`);
  // The colours are known only once the chart is in the page.
  const watch = new ResizeObserver(() => {
    if (!frame.clientWidth) return;
    watch.disconnect();
    drawn.set(canvas, spec);
    redraw((other) => other === canvas);
  });
  watch.observe(frame);
  return frame;
}

export function redraw(wanted = () => true) {
  for (const [canvas, spec] of drawn) {
    if (canvas.isConnected && !wanted(canvas)) continue;
    Chart.getChart(canvas)?.destroy();
    if (canvas.isConnected) draw(canvas, spec);
    else drawn.delete(canvas);
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => redraw());

function draw(canvas, spec) {
  const colour = (name) => {
    canvas.style.color = `var(--${name})`;
    return getComputedStyle(canvas).color;
  };
  Chart.defaults.color = colour("soft");
  Chart.defaults.borderColor = colour("line");
  Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
  const config = { bars, intervals, lines }[spec.type](spec, colour);
  const legend = {
    display: config.data.datasets.length > 1,
    position: "bottom",
    labels: { boxWidth: 10, boxHeight: 10, useBorderRadius: true, borderRadius: 2 },
  };
  const plugins = { legend, tooltip: { callbacks: { label: config.describe } } };
  new Chart(canvas, {
    ...config,
    options: { ...config.options, plugins, animation: false, maintainAspectRatio: false },
  });
}

function bars({ flat, labels, axis, series }, colour) {
  const datasets = series.map(({ name, values, tone }) => ({
    label: name,
    data: values,
    backgroundColor: [tone].flat().map(colour),
    borderRadius: 3,
    maxBarThickness: flat ? 22 : 56,
  }));
  const names = {
    grid: { display: false },
    ticks: { autoSkip: !flat, callback: (at) => shortened(labels[at]) },
  };
  const amounts = { ...scale(axis), beginAtZero: true };
  return {
    type: "bar",
    data: { labels, datasets },
    options: flat
      ? { indexAxis: "y", scales: { y: names, x: amounts } }
      : { scales: { x: names, y: amounts } },
    describe: ({ dataset, raw }) => `${dataset.label}: ${figure(raw, axis)}`,
  };
}

function intervals({ axis, estimates }, colour) {
  const pick = (key) => estimates.map((estimate) => estimate[key]);
  const series = [{ name: axis.title, values: pick("value"), tone: pick("tone") }];
  const config = bars({ flat: true, labels: pick("name"), axis, series }, colour);
  const ink = colour("ink");
  config.options.layout = { padding: { right: 44 } };
  config.options.scales.x.suggestedMax = Math.max(...pick("high"));
  config.describe = ({ dataIndex }) => {
    const { value, low, high } = estimates[dataIndex];
    return `${figure(value, axis)} (${figure(low, axis)} to ${figure(high, axis)})`;
  };
  config.plugins = [{ id: "whiskers", afterDatasetsDraw: (on) => drawWhiskers(on, estimates, axis, ink) }];
  return config;
}

function drawWhiskers({ ctx, scales }, estimates, axis, ink) {
  ctx.save();
  Object.assign(ctx, {
    fillStyle: ink,
    textBaseline: "middle",
    font: `600 12px ${Chart.defaults.font.family}`,
  });
  estimates.forEach(({ value, low, high }, row) => {
    const y = scales.y.getPixelForValue(row);
    const [left, right] = [low ?? value, high ?? value].map((end) => scales.x.getPixelForValue(end));
    if (right > left) {
      ctx.fillRect(left, y - 0.5, right - left, 1);
      for (const x of [left, right]) ctx.fillRect(x - 0.5, y - 4, 1, 8);
    }
    ctx.fillText(figure(value, axis), right + 6, y);
  });
  ctx.restore();
}

function lines({ x, y, series }, colour) {
  const datasets = series.map(({ name, points, tone, dashed }) => ({
    label: name,
    data: points.map(([x, y]) => ({ x, y })),
    showLine: true,
    borderColor: colour(tone),
    backgroundColor: colour(tone),
    borderWidth: dashed ? 1.5 : 2,
    borderDash: dashed ? [5, 4] : [],
    pointRadius: dashed || points.length > 25 ? 0 : 2.5,
  }));
  return {
    type: "scatter",
    data: { datasets },
    options: { scales: { x: scale(x), y: scale(y) }, interaction: { mode: "nearest", intersect: false } },
    describe: ({ dataset, raw }) => `${dataset.label}: ${figure(raw.y, y)} at ${figure(raw.x, x)}`,
  };
}

function scale({ title, unit }) {
  const style = { style: unit === "percent" ? "percent" : "decimal", maximumSignificantDigits: 5 };
  const ticks = { maxTicksLimit: 7, maxRotation: 0, callback: (value) => value.toLocaleString("en", style) };
  return { title: { display: true, text: title }, border: { display: false }, ticks };
}

function figure(value, { unit }) {
  if (value === null) return "not measured";
  if (unit === "percent") return `${(100 * value).toFixed(1)}%`;
  return Math.abs(value) < 10 ? value.toFixed(3) : value.toLocaleString("en");
}

function shortened(label) {
  const most = innerWidth < 500 ? LABEL_LENGTH - 8 : LABEL_LENGTH;
  return label.length > most ? `${label.slice(0, most - 1)}…` : label;
}
