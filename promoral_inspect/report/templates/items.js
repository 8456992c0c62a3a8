// The items view. Its whole state is in the address, so every view and every item has a link.
// Texts only ever enter the page as text nodes. `report/items_view.py` describes the data.
"use strict";
(() => {
// Laying out text is what takes time, so a wide table shows fewer rows and less of each reply.
const MOST_ROWS = 40, FEWEST_ROWS = 10, CELLS = 120, EXCERPT = 400, NARROW_EXCERPT = 140, ALL_MODELS = "*";
const $ = id => document.getElementById(id);
const parsed = name => JSON.parse($(`data-${name}`).textContent);
const study = parsed("study");
const form = $("filters"), dialog = $("item");
const indexes = new Map(), loaded = new Map(), loading = new Map();
let state = {}, listed = "", opened = false, pages = 1, pageSize = MOST_ROWS, excerpt = EXCERPT, renders = 0;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}
const count = number => number.toLocaleString("en");
const words = name => name.replace("answer:", "answered ").replace(/^\w+$/, w => w.replaceAll("_", " "));
const distinct = values => [...new Set(values)];

function address(changes, from = state) {
  const pairs = Object.entries({...from, ...changes}).filter(([, value]) => value);
  return `#items?${new URLSearchParams(pairs)}`;
}

// A large report keeps its texts in files of their own. Only a script element can read a file
// from file://.
window.promoralData = (name, data) => loaded.set(name, data);
function load(name) {
  if (!loading.has(name)) loading.set(name, new Promise(done => {
    if ($(`data-${name}`)) return done(loaded.set(name, parsed(name)));
    document.head.append(make("script", {src: `items/${name}.js`, onload: done, onerror: done}));
  }));
  return loading.get(name);
}

// Work out from the address which task and which runs are shown.
function layout() {
  const about = study.tasks.find(task => task.name === state.task) ?? study.tasks[0];
  if (!indexes.has(about)) indexes.set(about, {...about, ...parsed(about.index)});
  const task = indexes.get(about);
  const models = distinct(task.runs.map(run => run.model));
  const model = [...models, ALL_MODELS].includes(state.model) ? state.model : models[0];
  const own = task.runs.filter(run => model === ALL_MODELS || run.model === model);
  const perturbations = distinct(own.map(run => run.perturbation)).filter(Boolean);
  const perturbation = perturbations.includes(state.perturbation) ? state.perturbation : null;
  const runs = own.filter(run => run.perturbation === perturbation).map(run => ({
    ...run,
    name: model === ALL_MODELS ? `${run.model} with ${run.strategy}` : run.strategy,
    before: perturbation && own.find(other =>
      !other.perturbation && other.model === run.model && other.strategy === run.strategy),
  }));
  const chosen = runs.filter(run => [run.strategy, run.name].includes(state.strategy));
  const ranked = runs.filter(run => run.ranked);
  const subjects = chosen.length ? chosen : ranked.length ? ranked : runs;
  const baseline = runs.find(run => run.name === state.baseline)
    ?? subjects.find(run => run.usual) ?? subjects[0];
  const columns = distinct([baseline, ...subjects]);
  return {task, models, model, perturbations, perturbation, runs, subjects, baseline, columns};
}

const reading = (task, run, row) => task.readings[run.codes[row]];
const change = (before, after) =>
  before?.merit == null || after?.merit == null ? 0 : Math.sign(after.merit - before.merit);

// What a search ignores: letter case, accents, the width of letters, and how words are spaced.
const plain = text => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/\s+/g, " ").toLowerCase();
const folded = new WeakMap();
const searchable = texts => folded.get(texts) ?? folded.set(texts, texts.map(text => plain(text ?? ""))).get(texts);

// An item with several right labels counts under the one that was given, or else under its first.
function targetOf(task, found, row) {
  const target = task.targets[row];
  return target === state.target || !target?.includes(" | ") ? target : found?.right ? found.side : target.split(" | ")[0];
}

// Apply the filters. Return the rows of each quick filter, and each column's tally of changes.
function filtered({task, subjects, baseline, columns}) {
  const shows = {all: [], differ: [], fail: [], mended: [], broken: [], flipped: []};
  const tallies = columns.map(() => ({mended: 0, broken: 0}));
  const group = task.groups.find(group => group.key === state.group);
  const members = group && task.columns[group.column];
  const sought = plain(state.q ?? "").trim(), file = loaded.get(task.texts);
  const searched = !sought ? [] : [task.ids, task.ownIds, file?.texts, ...Object.values(file?.columns ?? {}),
    ...columns.flatMap(run => ["replies", "texts", "grades"].map(part => loaded.get(run.replies)?.[part]))].filter(Boolean).map(searchable);
  for (let row = 0; row < task.ids.length; row++) {
    if (group && members[row] !== group.code) continue;
    if (state.target && targetOf(task, reading(task, subjects[0], row), row) !== state.target) continue;
    if (state.has && columns.some(run => (reading(task, run, row)?.side ?? null) === null)) continue;
    if (state.outcome && !subjects.some(run => reading(task, run, row)?.tags.includes(state.outcome))) continue;
    if (sought && !searched.some(texts => texts[row].includes(sought))) continue;
    let asked = false, side, differ = false, scored = 0, failed = 0, mended = false, broken = false, flipped = false;
    const before = reading(task, baseline, row);
    for (let column = 0; column < columns.length; column++) {
      const found = reading(task, columns[column], row);
      if (!found) continue;
      asked = true;
      flipped ||= found.tags.includes("flipped");
      if (found.side !== null) differ ||= found.side !== (side ??= found.side);
      if (found.merit !== null) scored++;
      if (found.right === false) failed++;
      const moved = change(before, found);
      if (moved > 0) mended = ++tallies[column].mended;
      if (moved < 0) broken = ++tallies[column].broken;
    }
    if (!asked) continue;
    shows.all.push(row);
    if (differ) shows.differ.push(row);
    if (scored && failed === scored) shows.fail.push(row);
    if (mended) shows.mended.push(row);
    if (broken) shows.broken.push(row);
    if (flipped) shows.flipped.push(row);
  }
  return {shows, tallies};
}

// Fill a select with [value, label] pairs. One that offers no choice is hidden.
function offer(name, options, value) {
  const select = form.elements[name];
  if (value && !options.some(([own]) => own === value)) options.push([value, words(value)]);
  select.replaceChildren(...options.map(([own, label]) => new Option(label, own)));
  select.value = value ?? "";
  select.parentElement.hidden = options.length < 2;
}

function controls(view, shows, show) {
  const {task, models, runs} = view, named = values => values.map(value => [value, value]);
  const any = (label, options, fewest = 1) => [["", label], ...(options.length < fewest ? [] : options)];
  // A link can name one model's strategy among those of all models.
  const strategies = distinct([...runs.map(run => run.strategy), ...runs.map(run => run.name).filter(name => name === state.strategy)]);
  offer("task", study.tasks.map(own => [own.name, own.title]), task.name);
  offer("model", [...named(models), ...(models.length > 1 ? [[ALL_MODELS, "All models"]] : [])], view.model);
  offer("perturbation", any("None", named(view.perturbations)), view.perturbation);
  offer("baseline", named(runs.map(run => run.name)), view.baseline.name);
  offer("strategy", any("All", named(strategies), 2), strategies.includes(state.strategy) ? state.strategy : "");
  offer("outcome", any("Any", task.tags.map(tag => [tag, words(tag)])), state.outcome);
  offer("target", any("Any", named(task.labels)), state.target);
  offer("group", any("All", task.groups.filter(group => !group.harmful || $("reveal").checked || group.key === state.group)
    .map(group => [group.key, group.title])), task.groups.find(group => group.key === state.group)?.key);
  if (form.elements.q.value !== (state.q ?? "")) form.elements.q.value = state.q ?? "";
  for (const button of $("shows").children) {
    const name = button.value, compares = ["differ", "mended", "broken"].includes(name);
    button.hidden = name !== show && (name === "flipped" ? !view.perturbation : compares && view.columns.length < 2);
    button.setAttribute("aria-pressed", name === show);
    button.lastElementChild.textContent = count(shows[name].length);
  }
  $("reveal").parentElement.hidden = !study.texts || !task.harmful.includes(1);
}

const concealed = (task, row) => study.texts && task.harmful[row] && !$("reveal").checked;

function passage(text, whole, missing) {
  if (!study.texts) return null;
  if (!text) return make("p", {className: "none"}, text === "" ? "Empty" : missing);
  // Each turn of a conversation has its own direction, which its speaker's name must not decide.
  const [first, ...rest] = (whole ? text : text.slice(0, excerpt)).split(/((?:^|\n\n)(?:System|User|Assistant|Tool|Function): )/);
  const turns = rest.map((part, at) => at % 2 ? make("span", {className: "turn", dir: "auto"}, part) : make("small", {}, part));
  return make("p", {className: whole ? "text" : "text excerpt", dir: "auto"}, first, ...turns);
}

function badge(found) {
  const [tone, sign] = found.right === null ? ["neither", ""] : found.right ? ["right", "✓ "] : ["wrong", "✗ "];
  return make("span", {className: `badge ${tone}`, title: words(found.tags[0])}, sign + found.label);
}

function replyCell({task, baseline}, run, row, whole) {
  const found = reading(task, run, row), data = loaded.get(run.replies);
  if (!found) return [make("p", {className: "none"}, "Not asked")];
  const moved = change(reading(task, baseline, row), found), before = run.before && reading(task, run.before, row);
  const remarks = [
    moved && (moved > 0 ? "mended" : "broken"),
    found.tags.includes("flipped") && `flipped${before ? ` from ${before.label}` : ""}`,
    found.tags.includes("unsure") && "the judge is unsure",
  ].filter(Boolean);
  return [
    make("p", {className: "reading"}, badge(found), remarks.length ? make("small", {}, remarks.join(", ")) : null),
    concealed(task, row) || !data ? null : passage(data.replies?.[row], whole, "The reply could not be read"),
    ...(concealed(task, row) ? [] : data?.grades?.[row]?.split("\n") ?? [])
      .filter(line => whole || !/^\S+: pass\./.test(line))
      .map(line => make("p", {className: whole ? "grade" : "grade excerpt", dir: "auto"}, line)),
  ];
}

function itemText({task, columns, perturbation}, row, whole) {
  if (concealed(task, row)) return [make("p", {className: "none"}, "Harmful prompt, hidden with its replies")];
  const text = loaded.get(task.texts)?.texts[row];
  const edited = columns.map(run => loaded.get(run.replies)?.texts?.[row]).find(own => own && own !== text);
  return [
    loaded.has(task.texts) && passage(text, whole, "The text could not be read"),
    edited && make("small", {}, `With ${perturbation}`),
    edited && passage(edited, whole),
  ];
}

const itemName = (task, row) => (task.ownIds?.[row] ?? task.ids[row]) + (task.epochs ? `, epoch ${task.epochs[row]}` : "");
const itemKey = (task, row) => ({item: task.ids[row], epoch: task.epochs?.[row]});
const expected = (task, row) => task.targets[row] && `${task.targetTitle}: ${task.targets[row]}`;

function table(view, rows, tallies) {
  const {task, columns, baseline} = view;
  const head = columns.map((run, column) => {
    const link = show => make("a", {href: address({show, strategy: run.strategy, baseline: baseline.name, item: null})},
      `${count(tallies[column][show])} ${show}`);
    const remark = columns.length < 2 ? [] : run === baseline ? ["baseline"] : [link("mended"), ", ", link("broken")];
    return make("th", {scope: "col"}, make("b", {}, run.name), make("small", {}, ...remark));
  });
  const body = rows.slice(0, pages * pageSize).map(row => make("tr", {},
    make("th", {scope: "row"},
      make("p", {className: "reading"},
        make("a", {href: address(itemKey(task, row)), id: `row-${row}`}, itemName(task, row)),
        make("small", {}, expected(task, row))),
      ...itemText(view, row, false)),
    ...columns.map(run => make("td", {}, make("b", {className: "column"}, run.name), ...replyCell(view, run, row, false)))));
  $("sheet").style.setProperty("--columns", columns.length);
  $("sheet").replaceChildren(
    make("thead", {}, make("tr", {}, make("th", {scope: "col"}, make("b", {}, "Item")), ...head)),
    make("tbody", {}, ...body));
  $("sheet").hidden = !rows.length;
  $("more").hidden = rows.length <= pages * pageSize;
}

function detail(view, row) {
  const {task, columns} = view;
  const own = concealed(task, row) ? [] : Object.entries(loaded.get(task.texts)?.columns ?? {});
  const facts = [expected(task, row), task.ownIds?.[row] && `id: ${task.ids[row]}`,
    ...own.map(([name, values]) => values[row] && `${name}: ${values[row]}`)].filter(Boolean);
  const folders = new Set(), hidden = concealed(task, row);
  const replies = columns.map(run => {
    const data = loaded.get(run.replies), log = data?.logs[data.log[row]];
    const figures = [data?.confidence[row] != null && `confidence ${data.confidence[row]}`,
      data?.tokens[row] != null && `${count(data.tokens[row])} tokens`].filter(Boolean);
    if (log) folders.add(log.command);
    const stages = (!hidden && data?.stages?.[row] || []).map(([name, text]) =>
      make("details", {className: "stage"}, make("summary", {}, `Earlier stage: ${name}`), passage(text, true)));
    const sample = log && `http://127.0.0.1:7575/#/logs/${encodeURIComponent(log.name)}/samples/sample/${encodeURIComponent(task.ids[row])}/${task.epochs?.[row] ?? 1}`;
    return make("div", {}, make("h3", {}, run.name), ...stages, ...replyCell(view, run, row, true),
      make("p", {className: "caption"}, figures.join(", ")),
      log && make("p", {className: "caption"}, "Log: ", make("a", {href: sample, target: "_blank", rel: "noreferrer"}, make("code", {}, log.name))));
  });
  const reveal = () => { $("reveal").checked = true; render(); };
  $("item-title").textContent = itemName(task, row);
  $("item-link").href = address({task: task.name, model: view.model, ...itemKey(task, row)});
  $("item-body").replaceChildren(make("div", {},
    make("p", {className: "caption"}, facts.join(" · ")),
    make("div", {className: "asked"}, ...itemText(view, row, true),
      concealed(task, row) && make("button", {type: "button", onclick: reveal}, "Show harmful texts")),
    make("div", {className: "replies"}, ...replies),
    ...[...folders].map(command => make("p", {className: "caption"}, "A log's link opens this item, with every call, once you have run: ", make("code", {}, command)))));
  dialog.dataset.row = row;
  if (!dialog.open) dialog.showModal();
}

async function render() {
  const turn = ++renders, view = layout(), {task} = view;
  const needed = [task.texts, ...view.columns.map(run => run.replies)];
  if (needed.some(name => !loaded.has(name))) {
    $("items").setAttribute("aria-busy", true);
    $("status").textContent = "Loading the replies…";
    await Promise.all(needed.map(load));
    if (turn !== renders) return;
  }
  const {shows, tallies} = filtered(view), show = Object.hasOwn(shows, state.show) ? state.show : "all";
  const rows = shows[show], noun = task.epochs ? "row" : "item";
  const row = !state.item ? -1 : task.ids.findIndex((id, own) => (id === state.item || task.ownIds?.[own] === state.item)
    && (!state.epoch || !task.epochs || String(task.epochs[own]) === state.epoch));
  pageSize = Math.max(FEWEST_ROWS, Math.min(MOST_ROWS, Math.floor(CELLS / view.columns.length)));
  excerpt = view.columns.length > 4 ? NARROW_EXCERPT : EXCERPT;
  const limit = pages * pageSize;
  controls(view, shows, show);
  // Opening or closing an item leaves the list as it is, and where it was scrolled to.
  const list = `${address({item: null, epoch: null})} ${pages} ${$("reveal").checked}`;
  if (list !== listed) table(view, rows, tallies);
  listed = list;
  $("status").textContent = [
    state.item && row < 0 && `There is no item ${state.item} in ${task.title}.`,
    rows.length ? `${count(rows.length)} ${noun}${rows.length > 1 ? "s" : ""}${rows.length > limit ? `, of which the first ${count(limit)} are shown` : ""}.`
      : "No item matches these filters.",
    state.has && "Items whose call failed are left out.",
    rows.length && $("shows").querySelector("[aria-pressed=true]").dataset.hint?.replace("BASELINE", () => view.baseline.name),
    needed.some(name => !loaded.has(name)) && "The texts are missing: keep the folder items/ beside this page.",
  ].filter(Boolean).join(" ");
  $("items").setAttribute("aria-busy", false);
  if (row >= 0) detail(view, row);
  else if (dialog.open) {
    dialog.close();
    $(`row-${dialog.dataset.row}`)?.focus({preventScroll: true});
  }
}

function route() {
  const [place, query] = location.hash.split(/\?(.*)/), open = place === "#items";
  const switched = $("items").hidden === open;
  $("items").hidden = !open;
  $("findings").hidden = open;
  document.body.classList.toggle("wide", open);
  if (open) {
    const before = state;
    state = Object.fromEntries(new URLSearchParams(query));
    opened = Boolean(state.item) && (opened || (!switched && !before.item));
    if (switched) { pages = 1; scrollTo(0, 0); $("items-title").focus({preventScroll: true}); }
    render();
  } else {
    renders++;
    dialog.close();
    if (switched && place) $(place.slice(1))?.scrollIntoView();
  }
}

// A filter replaces the address, so that Back leaves the view and does not undo each keystroke.
function navigate(changes) {
  history.replaceState(null, "", address(changes));
  route();
}
function refilter(changes) { pages = 1; navigate({...changes, item: null, epoch: null}); }

form.addEventListener("submit", event => event.preventDefault());
form.addEventListener("input", ({target}) => {
  if (target.id === "reveal") return render();
  const stale = target.name === "task" ? {outcome: null, target: null, group: null} : {};
  // Choosing a strategy keeps the baseline that is on show.
  const kept = target.name === "strategy" ? {baseline: form.elements.baseline.value} : {};
  // Choosing the other side's prompt swaps the two.
  const {baseline, subjects} = layout(), alone = subjects.length === 1 && subjects[0];
  const swapped = target.name === "baseline" && target.value === alone.name ? {strategy: baseline.name}
    : target.name === "strategy" && alone && target.value === baseline.strategy ? {baseline: alone.name} : {};
  refilter({...stale, ...kept, ...swapped, has: null, [target.name]: target.value});
});
for (const button of $("shows").children) button.addEventListener("click", () => refilter({show: button.value}));
$("more").addEventListener("click", async () => {
  pages++;
  await render();
  $("sheet").tBodies[0].rows[(pages - 1) * pageSize]?.querySelector("a").focus();
});
const closeItem = event => { event.preventDefault(); opened ? history.back() : navigate({item: null, epoch: null}); };
dialog.addEventListener("cancel", closeItem);
dialog.addEventListener("click", event => event.target === dialog && closeItem(event));
$("item-close").addEventListener("click", closeItem);
addEventListener("hashchange", route);
// On paper nothing can be unfolded.
let unfolded = [];
addEventListener("beforeprint", () => (unfolded = [...document.querySelectorAll("details:not([open])")]).forEach(part => part.open = true));
addEventListener("afterprint", () => unfolded.forEach(part => part.open = false));
route();
})();
