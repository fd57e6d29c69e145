
const LINKED_ROWS = "[data-line], [data-lines]";
const HEAT_LEVEL_COUNT = 8;
const MAX_DRAWN_LOOPS = 4;
const [navBody, sourceBody, codeBody] = ["nav", ".source", ".instructions"].map((selector) =>
  document.querySelector(`${selector} tbody`),
);
let shown = null;

function decodeCounts([samples = 0, share = 0, inclusive = 0, inclusiveShare = 0]) {
  return { samples, share, inclusive, inclusiveShare };
}

// A cold run has a `length` and a `share`. Its `rows` are empty if the page leaves them out.
function decodeRuns(runs, decodeRow) {
  return runs.map(([rows, length, share]) => {
    const run = { isFolded: length !== undefined, length, share };
    run.rows = (rows ?? []).map((row) => ({ ...decodeRow(row), run }));
    return run;
  });
}

function decodeSection(index) {
  const section = data.sections[index];
  const origins = section.origins.map(([inlinedFunction, ...positions]) => ({
    inlinedFunction: strings[inlinedFunction],
    file: section.files[positions[0]],
    line: positions[1],
    lineKeys: positions.flatMap((value, position) => (position % 2 ? [`${positions[position - 1]}:${value}`] : [])),
  }));
  const lineRuns = decodeRuns(section.lines, ([fileIndex, line, text, ...counts]) => ({
    fileIndex, line, key: `${fileIndex}:${line}`, text: strings[text], ...decodeCounts(counts),
  }));
  const codeRuns = decodeRuns(section.code, ([offset, text, origin, loopDepth, target, ...counts]) => ({
    offset, text: strings[text], origin: origins[origin], loopDepth, target, ...decodeCounts(counts),
  }));
  const [lines, instructions] = [lineRuns, codeRuns].map((runs) => runs.flatMap((run) => run.rows));
  const maxShare = [...lines, ...instructions].reduce((share, row) => Math.max(share, row.inclusiveShare), 1);
  const codeKeys = new Set(origins.flatMap((origin) => origin.lineKeys));
  return { ...section, index, lineRuns, codeRuns, lines, instructions, maxShare, codeKeys };
}

// The square root keeps a small share visible beside `maxShare`.
function computeHeatLevel(share, maxShare) {
  return share > 0 ? Math.max(1, Math.round(HEAT_LEVEL_COUNT * Math.sqrt(share / maxShare))) : 0;
}

function createCell(className, ...children) {
  return createElement("td", { className }, ...children);
}

// The second cell is shaded by the share of callees and inlined calls.
function createCountedRow(record, maxShare, ...cells) {
  const self = createCell("share", formatShare(record.share));
  const calledLevel = computeHeatLevel(record.inclusiveShare - record.share, maxShare);
  const inclusive = createCell(`share inclusive called${calledLevel}`, formatShare(record.inclusiveShare));
  if (record.inclusive) {
    self.title = formatCount(record.samples, "sample");
    inclusive.title = formatCount(record.inclusive, "sample");
  }
  const className = `heat${computeHeatLevel(record.share, maxShare)}`;
  return (record.element = createElement("tr", { className, record }, self, inclusive, ...cells));
}

function createWideRow(className, tag, text) {
  return createElement("tr", { className }, createElement(tag, { colSpan: 4 }, text));
}

function createLineRows(line, previous) {
  const row = createCountedRow(line, shown.maxShare, createCell("location", line.line), createCell("code", line.text));
  if (shown.codeKeys.has(line.key)) {
    row.dataset.line = line.key;
    row.tabIndex = 0;
  }
  if (previous?.fileIndex === line.fileIndex) {
    row.classList.toggle("gap", previous.line !== line.line - 1);
    return [row];
  }
  const [path, warning] = shown.files[line.fileIndex].map((index) => strings[index]);
  return [createWideRow("file", "th", path), ...(warning ? [createWideRow("warning", "td", warning)] : []), row];
}

function formatAddress(offset) {
  return (BigInt(shown.entry) + BigInt(offset)).toString(16);
}

// `loopDepth` is negative at a loop's header. Loops that do not fit the margin are shown as their number.
function createLoopCell(loopDepth) {
  const depth = Math.abs(loopDepth);
  const isDeep = depth > MAX_DRAWN_LOOPS;
  const bars = Array.from({ length: isDeep ? 1 : depth }, () => createElement("i", { className: "loop" }));
  if (loopDepth < 0) bars.at(-1).classList.add("header");
  const cell = createCell("loops", ...(isDeep ? [createElement("span", {}, depth)] : []), ...bars);
  if (depth) cell.title = `in ${formatCount(depth, "loop")}`;
  return cell;
}

function createInstructionRows(instruction, previous) {
  const { offset, text, origin, target } = instruction;
  const isJump = typeof target === "number";
  const code = isJump ? createElement("span", { className: "jump" }, `${text}0x${formatAddress(target)}`) : text;
  const hasNewLine = origin.file && (previous?.origin.lineKeys[0] !== origin.lineKeys[0]);
  const note = hasNewLine ? `${strings[origin.file[0]].split("/").at(-1)}:${origin.line} ${origin.inlinedFunction}` : "";
  const row = createCountedRow(
    instruction, shown.maxShare, createCell("location", formatAddress(offset)),
    createLoopCell(instruction.loopDepth), createCell("code", code), createCell("note", note),
  );
  row.dataset.lines = origin.lineKeys.join(" ");
  row.tabIndex = 0;
  return [row];
}

// `previous` is the last row before `run` that is never folded.
function createRunRows(run, previous, noun, createRows) {
  const fragment = new DocumentFragment();
  if (run.isFolded) {
    const isIncluded = run.rows.length > 0;
    const text = `${isIncluded ? "▸" : "…"} ${formatCount(run.length, `cold ${noun}`)}`;
    const cell = createElement("td", { colSpan: 5 }, isIncluded ? text : `${text}, left out of this page`);
    const row = createElement("tr", { className: "fold", run }, createCell("share", formatShare(run.share)), cell);
    if (isIncluded) row.tabIndex = 0;
    run.unfold = () => {
      run.isFolded = false;
      row.replaceWith(createRunRows(run, previous, noun, createRows));
    };
    fragment.append(row);
  } else {
    run.rows.forEach((record, index) => fragment.append(...createRows(record, run.rows[index - 1] ?? previous)));
  }
  return fragment;
}

function fillPane(body, runs, noun, createRows) {
  const fragment = new DocumentFragment();
  let previous;
  for (const run of runs) {
    fragment.append(createRunRows(run, previous, noun, createRows));
    if (!run.isFolded) previous = run.rows.at(-1);
  }
  body.replaceChildren(fragment);
}

// Return the records of the other pane that correspond to `record`. For an instruction, its own line is first.
function findLinkedRecords(record) {
  if (record.key) return shown.instructions.filter(({ origin }) => origin.lineKeys.includes(record.key));
  return record.origin.lineKeys.flatMap((key) => shown.lines.filter((line) => line.key === key));
}

function setRowClass(className, rows) {
  for (const row of document.querySelectorAll(`.${className}`)) row.classList.remove(className);
  for (const row of rows) row?.classList.add(className);
}

function scrollToRow(row) {
  if (!row) return;
  const pane = row.closest(".pane");
  const top = row.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (top < 2 * row.offsetHeight || top > pane.clientHeight - 2 * row.offsetHeight) {
    pane.scrollTop += top - pane.clientHeight / 2;
  }
}

function findHottest(records) {
  const getHeat = (record) => record.share + record.inclusiveShare / 1000;
  return records.reduce((best, record) => (getHeat(record) > getHeat(best) ? record : best), records[0]);
}

function selectRecord(record) {
  if (!record) return;
  const linked = findLinkedRecords(record);
  const focused = [record, record.key ? findHottest(linked) : linked[0]].filter(Boolean);
  for (const { run } of focused) if (run.isFolded) run.unfold();
  setRowClass("selected", [record, ...linked].map(({ element }) => element));
  for (const { element } of focused) scrollToRow(element);
}

function showSection(index) {
  shown = decodeSection(index);
  document.querySelector("h2 span").textContent = strings[shown.name];
  document.querySelector("h2 small").textContent = `${strings[shown.object]} · ${shown.totals}`;
  fillPane(sourceBody, shown.lineRuns, "line", createLineRows);
  if (!shown.files.length) sourceBody.append(createWideRow("warning", "td", "No line information"));
  fillPane(codeBody, shown.codeRuns, "instruction", createInstructionRows);
  const navRows = [...navBody.querySelectorAll(`a[href="#f${index}"]`)].map((link) => link.closest("tr"));
  setRowClass("current", navRows);
  scrollToRow(navRows[0]);
  selectRecord(findHottest(shown.instructions));
}

function showLinkedSection() {
  const index = Number(location.hash.slice("#f".length));
  if (!shown || shown.index !== index) showSection(data.sections[index] ? index : 0);
}

function showFrame({ section, name, object, inlinedNames }) {
  if (!data.sections[section]) {
    shown = null;
    document.querySelector("h2 span").textContent = name;
    document.querySelector("h2 small").textContent = object;
    const reason = section === null ? "This page has no code for this frame" : "This page has no room for this function";
    sourceBody.replaceChildren(createWideRow("warning", "td", `${reason}; cidx annotate NAME shows any indexed one.`));
    codeBody.replaceChildren();
    setRowClass("current", []);
    return history.replaceState(null, "", "#none");
  }
  showSection(section);
  location.hash = `f${section}`;
  selectRecord(findHottest(shown.instructions.filter(({ origin }) => inlinedNames.has(origin.inlinedFunction))));
}

function activateRow(target) {
  const row = target.closest?.("section tr");
  if (target.matches?.(".jump")) selectRecord(shown.instructions.find(({ offset }) => offset === row.record.target));
  else if (row?.matches(LINKED_ROWS)) selectRecord(row.record);
  else if (row?.run?.rows.length) row.run.unfold();
}

navBody.append(
  ...data.functions.map(([name, object, section, ...counts]) => {
    const link = data.sections[section] ? createElement("a", { href: `#f${section}` }, strings[name]) : strings[name];
    const nameCell = Object.assign(createCell("name", link), { title: strings[name] });
    return createCountedRow(decodeCounts(counts), FULL_SHARE, nameCell, createCell("object", strings[object]));
  }),
);
document.addEventListener("click", ({ target }) => activateRow(target));
document.addEventListener("keydown", ({ key, target }) => key === "Enter" && activateRow(target));
document.addEventListener("mouseover", ({ target }) => {
  const record = target.closest(LINKED_ROWS)?.record;
  setRowClass("hovered", record ? [record, ...findLinkedRecords(record)].map(({ element }) => element) : []);
});
document.querySelector(".flame-graph")?.addEventListener("frameselect", ({ detail }) => showFrame(detail));
addEventListener("hashchange", showLinkedSection);
showLinkedSection();
