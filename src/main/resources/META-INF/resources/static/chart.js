// Draws an element's data-series with uPlot, in the stylesheet's colours.

const HEIGHT = 170;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

let plot;

export function drawChart(element) {
  const series = JSON.parse(element.dataset.series);
  if (plot) return plot.setData(series);

  // A canvas understands neither var() nor light-dark(), so the element lends it the resolved colours.
  const colour = (property) => () => getComputedStyle(element)[property];
  const axis = { stroke: colour("color"), font: `11px ${getComputedStyle(element).fontFamily}`, ticks: { show: false } };
  const size = () => ({ width: element.clientWidth, height: HEIGHT });
  const options = {
    ...size(),
    padding: [8, 28, 0, 0],
    cursor: { y: false, drag: { x: false } },
    scales: { y: { range: (_, __, peak) => [0, peak > 0 ? peak * 1.1 : 1] } },
    axes: [
      { ...axis, size: 26, space: 64, grid: { show: false }, values: (_, times) => times.map((time) => tick(times, time)) },
      {
        ...axis,
        size: 44,
        grid: { stroke: colour("borderTopColor"), width: 1 },
        values: (_, rates) => rates.map(compact.format),
      },
    ],
    series: [
      { label: "at", value: (_, time) => (time == null ? "" : new Date(time * 1000).toLocaleString()) },
      {
        label: "rows a second",
        value: (_, rate) => (rate == null ? "" : compact.format(rate)),
        stroke: colour("caretColor"),
        fill: colour("outlineColor"),
        width: 1.75,
        points: { show: false },
      },
    ],
  };
  plot = new uPlot(options, series, element);
  new ResizeObserver(() => plot.setSize(size())).observe(element);
}

function tick(times, time) {
  const step = times[1] - times[0];
  const format = step >= 86400 ? { month: "short", day: "numeric" } : { timeStyle: step < 60 ? "medium" : "short" };
  return new Date(time * 1000).toLocaleString(undefined, { ...format, hourCycle: "h23" });
}
