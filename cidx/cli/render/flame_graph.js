
// Draws `data.flameGraph` with the root at the top. Only the frames in view are elements.
// A click zooms to a frame, and dispatches "frameselect" with the function that contains it. For an inlined frame,
// `inlinedNames` has its name and those of the functions inlined into it.
function createFlameGraph(graph, container) {
  const ROW_HEIGHT = 18;
  const TRUNK_SHARE = 0.8 * FULL_SHARE;
  const MIN_WIDTH = 1;
  const MIN_LABEL_WIDTH = 20;
  const [pane, canvas, status, search, matches, reset, baselineWidths] = [
    ".pane", ".frames", ".status", "[type=search]", ".matches", ".reset", ".baseline-widths",
  ].map((selector) => container.querySelector(selector));
  const functions = graph.functions.map(([name, object, isInlined, color, section]) => ({
    name: strings[name], object: strings[object], isInlined, color: graph.palette[color], section, isMatch: false,
  }));
  const { depths } = graph;
  const getFunction = (frame) => functions[graph.functionIndexes[frame]];
  const getShares = () => (baselineWidths?.checked ? graph.baselineShares : graph.shares);
  const parents = [];
  const subtreeEnds = depths.map(() => depths.length);
  const open = [];
  depths.forEach((depth, frame) => {
    while (open.length > depth) subtreeEnds[open.pop()] = frame;
    parents.push(open.at(-1));
    open.push(frame);
  });
  let zoomed = 0;
  let boxes = [];
  let drawnRows = [0, 0];

  function getPath(frame) {
    const path = [];
    for (; frame !== undefined; frame = parents[frame]) path.push(frame);
    return path.reverse();
  }

  function describeFrame(frame) {
    const { name, object, isInlined } = getFunction(frame);
    const describeCounts = (samples, shares) =>
      `${formatCount(samples[frame], "sample")}, ${formatShare(shares[frame]) || "0%"}`;
    let counts = describeCounts(graph.samples, graph.shares);
    if (graph.baselineShares) {
      const change = (100 * (graph.shares[frame] - graph.baselineShares[frame])) / FULL_SHARE;
      const baselineCounts = describeCounts(graph.baselineSamples, graph.baselineShares);
      counts += ` (${change < 0 ? "" : "+"}${change.toFixed(1)}%; baseline ${baselineCounts})`;
    }
    return `${counts} · ${name}${isInlined ? " [inlined]" : ""}${object && ` · ${object}`}`;
  }

  function layOutFrames() {
    const shares = getShares();
    const width = pane.clientWidth;
    const scale = width / (shares[zoomed] || 1);
    const nextStarts = [];
    boxes = getPath(zoomed).map((frame) => ({ frame, start: 0, width }));
    nextStarts[depths[zoomed] + 1] = 0;
    for (let frame = zoomed + 1; frame < subtreeEnds[zoomed]; ) {
      const box = { frame, start: nextStarts[depths[frame]], width: shares[frame] * scale };
      nextStarts[depths[frame]] += box.width;
      nextStarts[depths[frame] + 1] = box.start;
      if (box.width >= MIN_WIDTH) boxes.push(box);
      frame = box.width >= MIN_WIDTH ? frame + 1 : subtreeEnds[frame];
    }
    const maxDepth = boxes.reduce((depth, box) => Math.max(depth, depths[box.frame]), 0);
    canvas.style.height = `${(maxDepth + 1) * ROW_HEIGHT}px`;
    reset.hidden = zoomed === 0;
    drawFrames();
  }

  function createFrameElement({ frame, start, width }) {
    const { name, isInlined, color, isMatch } = getFunction(frame);
    const hasLabel = width >= MIN_LABEL_WIDTH;
    const element = createElement("div", { className: "frame", frame }, hasLabel ? name : "");
    if (hasLabel) element.tabIndex = 0;
    element.classList.toggle("inlined", Boolean(isInlined));
    element.classList.toggle("match", isMatch);
    element.classList.toggle("caller", depths[frame] < depths[zoomed]);
    const top = `${depths[frame] * ROW_HEIGHT}px`;
    Object.assign(element.style, { left: `${start}px`, width: `${width}px`, top, background: color });
    return element;
  }

  function getVisibleRows() {
    return [pane.scrollTop / ROW_HEIGHT - 1, (pane.scrollTop + pane.clientHeight) / ROW_HEIGHT];
  }

  function drawFrames() {
    const [first, last] = getVisibleRows();
    drawnRows = [2 * first - last, 2 * last - first];
    const visible = boxes.filter(({ frame }) => depths[frame] >= drawnRows[0] && depths[frame] <= drawnRows[1]);
    canvas.replaceChildren(...visible.map(createFrameElement));
  }

  function zoomTo(frame) {
    zoomed = frame;
    layOutFrames();
    const top = depths[frame] * ROW_HEIGHT;
    if (top < pane.scrollTop || top > pane.scrollTop + pane.clientHeight / 2) pane.scrollTop = top - 2 * ROW_HEIGHT;
  }

  function selectFrame(frame) {
    zoomTo(frame);
    const inlinedNames = new Set();
    for (let inner = frame; inner < subtreeEnds[frame]; ) {
      const { name, isInlined } = getFunction(inner);
      if (isInlined) inlinedNames.add(name);
      inner = isInlined ? inner + 1 : subtreeEnds[inner];
    }
    const owner = getPath(frame).map(getFunction).findLast(({ isInlined }) => !isInlined);
    if (frame) container.dispatchEvent(new CustomEvent("frameselect", { detail: { ...owner, inlinedNames } }));
  }

  // Text that is a function's name also matches literally, since C++ names are seldom valid patterns.
  function searchFunctions() {
    const text = search.value;
    let pattern = null;
    try {
      pattern = new RegExp(text, text === text.toLowerCase() ? "i" : "");
    } catch {}
    for (const item of functions) {
      item.isMatch = text !== "" && (item.name.includes(text) || Boolean(pattern?.test(item.name)));
    }
    let share = 0;
    for (let frame = 1; frame < depths.length; ) {
      const { isMatch } = getFunction(frame);
      if (isMatch) share += getShares()[frame];
      frame = isMatch ? subtreeEnds[frame] : frame + 1;
    }
    matches.textContent = text && (share ? `${formatShare(share)} matched` : "no match");
    drawFrames();
  }

  function showStatus({ target }) {
    if (target.frame !== undefined) status.textContent = target.title = describeFrame(target.frame);
  }

  canvas.addEventListener("click", ({ target }) => target.frame === undefined || selectFrame(target.frame));
  canvas.addEventListener("keydown", ({ key, target }) => key === "Enter" && selectFrame(target.frame));
  canvas.addEventListener("mouseover", showStatus);
  canvas.addEventListener("focusin", showStatus);
  pane.addEventListener("scroll", () => {
    const [first, last] = getVisibleRows();
    if (first < drawnRows[0] || last > drawnRows[1]) drawFrames();
  });
  search.addEventListener("input", searchFunctions);
  reset.addEventListener("click", () => zoomTo(0));
  baselineWidths?.addEventListener("change", () => {
    zoomTo(0);
    searchFunctions();
  });
  document.addEventListener("keydown", ({ key, target }) => key === "Escape" && target !== search && zoomTo(0));
  new ResizeObserver(layOutFrames).observe(pane);
  const omitted = graph.omittedCount ? ` The ${formatCount(graph.omittedCount, "narrowest frame")} are left out.` : "";
  status.textContent = `Click a frame to zoom, and press Escape to reset.${omitted}`;
  layOutFrames();
  // Start where the stacks diverge, if the callers that nearly all of them share would fill the view.
  const trunkDepth = depths[graph.shares.findLastIndex((share) => share > TRUNK_SHARE)] ?? 0;
  if ((trunkDepth + 2) * ROW_HEIGHT > pane.clientHeight) pane.scrollTop = (trunkDepth - 2) * ROW_HEIGHT;
}

if (data.flameGraph) createFlameGraph(data.flameGraph, document.querySelector(".flame-graph"));
