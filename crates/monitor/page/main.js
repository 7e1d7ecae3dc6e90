// Asks the server for news every second, and draws it. The types mirror those of history.rs and present.rs.

/**
 * @typedef {{time: number, commits: number, rollbacks: number, checkpoint: boolean, waits: Record<string, number>,
 *   median: number | null, p99: number | null, worst: number | null,
 *   logBytes: number, writtenBytes: number, readBytes: number}} Sample
 * @typedef {{wanted: string, table: string | null, blockers: number[], lasted: number}} Wait
 * @typedef {{command: string, table: string | null, rows: number, skippedRows: number, bytes: number,
 *   totalBytes: number, lasted: number}} Copy
 * @typedef {{pid: number, user: string, database: string, application: string, state: string,
 *   transactionAge: number | null, wait: Wait | null, copy: Copy | null}} Connection
 * @typedef {{uptime: number, connections: number, active: number, blocked: number, maxConnections: number,
 *   undoBytes: number, oldestSnapshot: [number, number] | null, notable: Connection[],
 *   waitDescriptions: Record<string, string>}} Present
 */

const KEPT_SAMPLES = 900;
const RECENT_SAMPLES = 10;
const MAX_BLOCKING_ROWS = 12;
/** A wait that holds fewer connections than this, on average, is not worth a line. */
const LEAST_WAIT = 0.001;
/** A lock wait that lasts so many seconds is announced at the top of the page. */
const ALARMING_WAIT = 3;
/** The usual waits always have the same colour. */
const WAIT_COLOURS = new Map([
  ["LogFlush", "blue"],
  ["RowLock", "orange"],
  ["TableLock", "red"],
  ["PageRead", "green"],
  ["Page", "purple"],
  ["Throttle", "teal"],
]);

/** @type {{samples: Sample[], seconds: number, pointer: number | null}} */
const state = { samples: [], seconds: 60, pointer: null };

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * The average number of connections in each wait, the greatest first.
 * @param {Sample[]} samples
 */
function rankWaits(samples) {
  /** @type {Map<string, number>} */
  const averages = new Map();
  for (const [name, waiting] of samples.flatMap((sample) => Object.entries(sample.waits))) {
    averages.set(name, (averages.get(name) ?? 0) + waiting / samples.length);
  }
  return [...averages].filter(([, waiting]) => waiting >= LEAST_WAIT).sort((a, b) => b[1] - a[1]);
}

/**
 * @param {Sample[]} samples
 * @returns {Series[]}
 */
function waitSeries(samples) {
  const occurring = rankWaits(samples).map(([name]) => name);
  /** @type {Series[]} */
  const named = [...WAIT_COLOURS]
    .filter(([name]) => occurring.includes(name))
    .map(([name, colour]) => ({ name, colour, value: (sample) => sample.waits[name] ?? 0 }));
  const others = occurring.filter((name) => !WAIT_COLOURS.has(name));
  /** @type {Series} */
  const rest = {
    name: others.length === 1 ? others[0] : "Others",
    colour: "grey",
    value: (sample) => others.reduce((sum, name) => sum + (sample.waits[name] ?? 0), 0),
  };
  return others.length ? [...named, rest] : named;
}

/** @param {number} connections */
function formatWaiting(connections) {
  return formatCount(Number(connections.toFixed(3)));
}

function drawCharts() {
  const end = state.samples.at(-1)?.time ?? Date.now();
  const start = end - state.seconds * 1000;
  const view = { samples: state.samples.filter((sample) => sample.time >= start), start, end, pointer: state.pointer };
  /** @type {Record<string, Chart>} */
  const charts = {
    commits: {
      kind: "lines",
      format: formatCount,
      leastTop: 4,
      series: [
        { name: "Commits", colour: "blue", value: (sample) => sample.commits },
        { name: "Rollbacks", colour: "red", value: (sample) => sample.rollbacks },
      ],
    },
    latency: {
      kind: "logarithmic",
      format: formatDuration,
      series: [
        { name: "Median", colour: "blue", value: (sample) => sample.median },
        { name: "99th percentile", colour: "orange", value: (sample) => sample.p99 },
        { name: "Worst", colour: "grey", value: (sample) => sample.worst },
      ],
    },
    waiting: { kind: "stacked", format: formatWaiting, series: waitSeries(view.samples) },
    disk: {
      kind: "lines",
      format: formatBytes,
      leastTop: 1e6,
      series: [
        { name: "Log", colour: "blue", value: (sample) => sample.logBytes },
        { name: "Write-back and loads", colour: "orange", value: (sample) => sample.writtenBytes },
        { name: "Reads", colour: "green", value: (sample) => sample.readBytes },
      ],
    },
  };
  for (const [id, chart] of Object.entries(charts)) drawChart(byId(id), chart, view);
}

/** @param {Present} present */
function drawTiles({ connections, maxConnections, active, blocked, undoBytes, oldestSnapshot }) {
  const { commits = 0, rollbacks = 0, median, p99, logBytes = 0, writtenBytes = 0 } = state.samples.at(-1) ?? {};
  const [topWait] = rankWaits(state.samples.slice(-RECENT_SAMPLES));
  const [holder, age] = oldestSnapshot ?? [0, 0];
  const tiles = [
    ["Commits per second", formatCount(commits), `${formatCount(rollbacks)} rolled back`],
    ["Commit latency", median ? formatDuration(median) : "–", p99 ? `99% within ${formatDuration(p99)}` : "no writes"],
    ["Top wait", topWait?.[0] ?? "None", topWait ? `${formatWaiting(topWait[1])} waiting on average` : "nobody waits"],
    ["Connections", `${connections} of ${maxConnections}`, `${active} active, ${blocked} blocked`],
    ["Log", `${formatBytes(logBytes)}/s`, `write-back ${formatBytes(writtenBytes)}/s`],
    ["Undo", formatBytes(undoBytes), age >= 1 ? `connection ${holder}: ${formatDuration(age)} old` : "no old snapshot"],
  ];
  const draw = (/** @type {string[]} */ [label, value, note]) =>
    html("div.tile", html("span.muted", label), html("strong", value), html("small", note));
  byId("tiles").replaceChildren(...tiles.map(draw));
}

/** @param {Present} present */
function drawTopWaits({ waitDescriptions }) {
  const ranked = rankWaits(state.samples.slice(-RECENT_SAMPLES));
  const total = ranked.reduce((sum, [, waiting]) => sum + waiting, 0);
  const rows = ranked.slice(0, 5).map(([name, waiting]) => [
    html("div", html("b", name), html("small", waitDescriptions[name])),
    bar(waiting / total, WAIT_COLOURS.get(name) ?? "grey"),
    `${Math.round((100 * waiting) / total)}%`,
    formatWaiting(waiting),
  ]);
  const headings = ["Wait", "", ">Share", ">Connections"];
  byId("waits").replaceChildren(rows.length ? table(headings, rows) : html("p.muted", "No connection has had to wait."));
}

/** @param {Connection} connection */
function describeClient({ user, database, application }) {
  return `${user} on ${database}${application ? ` (${application})` : ""}`;
}

/** @param {Present} present */
function drawLoads({ notable }) {
  const rows = notable.flatMap((connection) => {
    if (!connection.copy) return [];
    const { command, table, rows, skippedRows, bytes, totalBytes, lasted } = connection.copy;
    const title = `${command === "COPY FROM" ? "Into" : "From"} ${table ?? (command === "COPY FROM" ? "a new table" : "a query")}`;
    const rate = bytes / Math.max(lasted, 0.001);
    const left = totalBytes > bytes && bytes > 0 ? `${formatDuration(Math.ceil((totalBytes - bytes) / rate))} left` : "";
    const progress = totalBytes
      ? html("div", `${formatBytes(bytes)} of ${formatBytes(totalBytes)}`, bar(Math.min(bytes / totalBytes, 1), "green"))
      : html("div", formatBytes(bytes), html("small", "streamed"));
    return [[
      html("div", html("b", title), html("small", `${connection.pid}: ${describeClient(connection)}`)),
      html("div", formatCount(rows), html("small", skippedRows ? `${formatCount(skippedRows)} skipped` : "")),
      progress,
      `${formatBytes(rate)}/s`,
      html("div", formatDuration(lasted), html("small", left)),
    ]];
  });
  const headings = ["Load", ">Rows", ">Progress", ">Rate", ">Time"];
  byId("loads").replaceChildren(rows.length ? table(headings, rows) : html("p.muted", "No load is running."));
}

/**
 * Each waiter once, under a connection that is in its way. The longest waits come first.
 * @param {Connection[]} connections
 */
function blockingTree(connections) {
  const waiters = connections.filter(({ wait }) => wait).sort((a, b) => (b.wait?.lasted ?? 0) - (a.wait?.lasted ?? 0));
  /** @type {Map<Connection, number>} */
  const depths = new Map();
  /** @type {(connection: Connection, depth: number) => void} */
  const visit = (connection, depth) => {
    if (depths.has(connection)) return;
    depths.set(connection, depth);
    for (const waiter of waiters.filter(({ wait }) => wait?.blockers.includes(connection.pid))) visit(waiter, depth + 1);
  };
  const culprits = waiters.flatMap(({ wait }) => connections.filter((it) => !it.wait && wait?.blockers.includes(it.pid)));
  // Those in a deadlock that has yet to be broken have no culprit.
  for (const root of [...culprits, ...waiters]) visit(root, 0);
  return [...depths];
}

/** @param {Present} present */
function drawBlocking({ notable, blocked }) {
  const shown = blockingTree(notable).slice(0, MAX_BLOCKING_ROWS);
  const rows = shown.map(([connection, depth]) => {
    const { pid, state, transactionAge, wait } = connection;
    const label = html("div", depth ? "↳ " : "", html("b", String(pid)));
    label.style.paddingLeft = `${14 * Math.min(depth, 6)}px`;
    const isForgotten = state.startsWith("idle") && (transactionAge ?? 0) >= 1;
    return [
      label,
      describeClient(connection),
      wait ? `waits for ${wait.wanted}${wait.table ? ` on ${wait.table}` : ""}` : html(isForgotten ? "span.alarm" : "span", state),
      wait?.blockers.join(", ") ?? "",
      wait ? formatDuration(wait.lasted) : "",
      transactionAge === null ? "" : formatDuration(transactionAge),
    ];
  });
  const hidden = blocked - shown.filter(([connection]) => connection.wait).length;
  const headings = ["Connection", "Client", "State", "Blocked by", ">Waited", ">Transaction's age"];
  byId("blocking").replaceChildren(
    rows.length ? table(headings, rows) : html("p.muted", "Nobody is waiting for a lock."),
    hidden > 0 ? html("p.muted", `${hidden} more ${hidden === 1 ? "is" : "are"} waiting.`) : "",
  );
}

/** @param {Present} present */
function drawAlert({ notable }) {
  const longest = Math.max(0, ...notable.map(({ wait }) => wait?.lasted ?? 0));
  byId("alert").hidden = longest < ALARMING_WAIT;
  if (byId("alert").hidden) return;
  const [[{ pid, state }]] = blockingTree(notable);
  byId("culprit").textContent = `Connection ${pid} (${state}) has kept others waiting for ${formatDuration(longest)}.`;
}

/** @param {string | null} trouble */
function showState(trouble) {
  document.body.classList.toggle("stale", trouble !== null);
  // A screen reader announces every assignment.
  if (byId("state").textContent !== (trouble ?? "Live")) byId("state").textContent = trouble ?? "Live";
}

async function poll() {
  setTimeout(poll, (await update()) ? 1000 : 2000);
}

async function update() {
  /** @type {{version: string, present: Present | null, samples: Sample[]}} */
  let news;
  try {
    const path = `status.json?after=${state.samples.at(-1)?.time ?? 0}`;
    news = await (await fetch(path, { signal: AbortSignal.timeout(5000) })).json();
  } catch {
    showState("The server is not answering. Trying again…");
    return false;
  }
  const { version, present, samples } = news;
  state.samples = [...state.samples, ...samples].slice(-KEPT_SAMPLES);
  showState(present ? null : "The database is not open: it is recovering, or this is a standby.");
  byId("server").textContent = `${version} at ${location.host}${present ? `, up ${formatDuration(Math.ceil(present.uptime))}` : ""}`;
  drawCharts();
  if (present) for (const draw of [drawTiles, drawAlert, drawTopWaits, drawLoads, drawBlocking]) draw(present);
  return true;
}

function start() {
  const buttons = [...document.querySelectorAll("button")];
  for (const button of buttons) {
    button.addEventListener("click", () => {
      state.seconds = Number(button.dataset.seconds);
      for (const other of buttons) other.setAttribute("aria-pressed", String(other === button));
      drawCharts();
    });
  }
  // On the document, because a chart's elements are replaced under the pointer and so never see it leave.
  document.addEventListener("pointermove", (event) => {
    const box = event.target instanceof Element && event.target.closest(".chart")?.getBoundingClientRect();
    const pointer = box ? (event.clientX - box.left - MARGIN.left) / (box.width - MARGIN.left - MARGIN.right) : null;
    if (pointer === state.pointer) return;
    state.pointer = pointer;
    drawCharts();
  });
  addEventListener("resize", drawCharts);
  poll();
}

start();
