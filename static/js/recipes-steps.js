// The rules editor's lists: new columns, filters, summaries and keys. It returns the function that shows the current state.
function setUpSteps(draft, changed) {
  const CYCLES = { weekday: 7, day: 31, day_of_year: 365.25, week: 52.18, month: 12, quarter: 4, hour: 24, minute: 60, time_of_day: 24 };
  const TIME_PARTS = ["hour", "minute", "time_of_day"];
  const DATED = ["date", "datetime"];
  const { byId, offer } = controls;
  const stepRows = new WeakMap();

  const columnNamed = (name) => draft.columns.find((column) => column.name === name);
  const rowColumns = () => [...draft.source, ...draft.derived];

  function sourcesFor(step) {
    let kinds = null;
    if (step.part) kinds = TIME_PARTS.includes(step.part) ? ["time", "datetime"] : DATED;
    if (step.take === "recency") kinds = DATED;
    if (step.take === "sum" || step.take === "mean") kinds = ["integer", "number", "boolean"];
    const candidates = step.part ? [...draft.source, ...draft.newColumns] : rowColumns();
    return candidates.filter((column) => column !== step && (!kinds || kinds.includes(column.kind)));
  }

  // Keeps a step's source column valid, and its name telling until the user types one.
  function complete(step) {
    const sources = sourcesFor(step);
    if (!sources.includes(step.of) && step.take !== "count") step.of = sources.find(({ rule }) => rule.role !== "id") ?? sources[0];
    if (step.part?.startsWith("days_")) step.date ??= new Date().toISOString().slice(0, 10);
    if (step.part && step.rule.cycle) step.rule.cycle = CYCLES[step.part] ?? null;
    const stem = step.part ?? (step.of && step.take !== "recency" ? `${step.take}_${step.of.name}` : step.take);
    if (step.isAutoNamed) step.name = draft.freeName(stem, step);
  }

  function insertColumn(input, name) {
    input.setRangeText(`"${name.replaceAll('"', '""')}"`, input.selectionStart, input.selectionEnd, "end");
    input.focus();
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function makeStepRow(step, steps, template) {
    const row = controls.clone(template);
    row.addEventListener("input", ({ target }) => {
      const { field } = target.dataset;
      if ("insert" in target.dataset) return insertColumn(row.querySelector('[data-field="formula"]'), target.value);
      if ("cyclic" in target.dataset) Object.assign(step.rule, target.checked ? { cycle: CYCLES[step.part], category: false } : { cycle: null });
      else if (field === "of") step.of = columnNamed(target.value);
      else step[field] = target.type === "date" ? controls.read(target) : target.value;
      if (field === "name") step.isAutoNamed = false;
      if (["part", "take", "of"].includes(field)) complete(step);
      changed();
    });
    row.querySelector("[data-remove]").addEventListener("click", () => {
      for (const list of [steps, draft.groupKeys, draft.duplicateKeys]) if (list.includes(step)) list.splice(list.indexOf(step), 1);
      changed();
    });
    return row;
  }

  function showStep(row, step) {
    for (const control of row.querySelectorAll("[data-field]")) {
      const { field } = control.dataset;
      if (field === "of") offer(control, sourcesFor(step), step.of, step.take === "count" ? "all rows" : step.of ? null : "No such column");
      else controls.write(control, step[field] ?? null);
      if (field === "date") control.hidden = !step.part.startsWith("days_");
      if (field === "as_of") control.parentElement.hidden = step.take !== "recency";
    }
    const insert = row.querySelector("[data-insert]");
    if (insert) offer(insert, [...draft.newColumns, ...draft.source].filter((column) => column !== step), null, "Insert…");
    const cyclic = row.querySelector("[data-cyclic]");
    if (cyclic) {
      cyclic.checked = Boolean(step.rule.cycle);
      cyclic.parentElement.hidden = !(step.part in CYCLES);
    }
  }

  function showSteps(id, steps, templateOf) {
    const container = byId(id);
    const rows = steps.map((step) => stepRows.get(step) ?? stepRows.set(step, makeStepRow(step, steps, templateOf(step))).get(step));
    if (rows.length !== container.children.length) container.replaceChildren(...rows);
    steps.forEach((step, at) => showStep(rows[at], step));
  }

  function setUpKeys(id, keys, added = () => {}, removed = () => {}) {
    const container = byId(id);
    const chips = Object.assign(document.createElement("span"), { className: "row" });
    const select = Object.assign(document.createElement("select"), { className: "small", ariaLabel: container.dataset.label });
    container.append(chips, select);
    select.addEventListener("change", () => {
      keys.push(columnNamed(select.value));
      added(keys.at(-1));
      changed();
    });
    const chipOf = (column, at) => {
      const chip = Object.assign(document.createElement("button"), { className: "button small", textContent: `${column.name} ×`, ariaLabel: `Remove ${column.name}` });
      chip.addEventListener("click", () => {
        keys.splice(at, 1);
        removed(column);
        changed();
      });
      return chip;
    };
    return () => {
      const names = JSON.stringify(keys.map((column) => column.name));
      if (chips.shownNames !== names) chips.replaceChildren(...keys.map(chipOf));
      chips.shownNames = names;
      chips.hidden = keys.length === 0;
      offer(select, rowColumns().filter((column) => !keys.includes(column)), null, keys.length ? "and…" : container.dataset.prompt);
    };
  }

  function addColumn(steps, step) {
    steps.push(Object.assign(step, { name: step.name ?? "", kind: "number", isFinal: true, rule: { role: "feature" } }));
    if (step.isAutoNamed) complete(step);
  }

  const showDuplicateKeys = setUpKeys("duplicate-keys", draft.duplicateKeys);
  const showGroupKeys = setUpKeys("group-keys", draft.groupKeys, (key) => {
    key.roleBeforeKey = key.rule.role;
    key.rule.role = "id";
    if (draft.aggregates.length === 0) addColumn(draft.aggregates, { take: "count", isAutoNamed: true });
  }, (key) => {
    key.rule.role = key.roleBeforeKey ?? key.rule.role;
  });

  // The numbers that were features before the grouping, and have no mean yet.
  const unaveraged = () =>
    rowColumns().filter(
      (column) => column.rule.role === "feature" && Draft.isMeasure(column) && draft.isSummarised(column) && !draft.aggregates.some(({ take, of }) => take === "mean" && of === column),
    );
  byId("add-means").addEventListener("click", () => {
    for (const of of unaveraged()) addColumn(draft.aggregates, { take: "mean", of, isAutoNamed: true });
    // Beside means, the count mostly tells of gaps in the data.
    for (const step of draft.aggregates) if (step.take === "count" && step.isAutoNamed && step.rule.role === "feature") step.rule.role = "describe";
    changed();
  });

  function onAdd(buttonId, listId, add) {
    byId(buttonId).addEventListener("click", () => {
      add();
      changed();
      byId(listId).lastElementChild.querySelector('[data-field="formula"], select').focus();
    });
  }

  onAdd("add-part", "derived", () => {
    const parts = ["weekday", "hour", "month"].filter((part) => sourcesFor({ part }).length > 0);
    const part = parts.find((part) => !draft.derived.some((step) => step.part === part && step.rule.role === "feature")) ?? parts[0];
    addColumn(draft.derived, { part, isAutoNamed: true });
  });
  onAdd("add-formula", "derived", () => addColumn(draft.derived, { name: draft.freeName("formula"), formula: "" }));
  onAdd("add-filter", "filters", () => draft.filters.push({ formula: "" }));
  onAdd("add-aggregate", "aggregates", () => addColumn(draft.aggregates, { take: "sum", isAutoNamed: true }));

  return () => {
    showSteps("derived", draft.derived, (step) => (step.part ? "part-step" : "formula-step"));
    showSteps("filters", draft.filters, () => "filter-step");
    showSteps("aggregates", draft.aggregates, () => "aggregate-step");
    showDuplicateKeys();
    showGroupKeys();
    byId("duplicate-keys").hidden = !draft.settings.drop_duplicates;
    byId("aggregates").hidden = byId("add-aggregate").disabled = !draft.isGrouped;
    byId("add-means").hidden = unaveraged().length === 0;
    byId("add-part").disabled = !draft.columns.some(({ kind }) => [...DATED, "time"].includes(kind));
  };
}
