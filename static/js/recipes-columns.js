// The table of columns, and the dialog with all the rules of one column or of many.
function setUpColumns(draft, changed) {
  const PAGE_SIZE = 40;
  const ROLE_COUNTS = { feature: "as features", describe: "described", id: "as id", weight: "as row weight", ignore: "ignored" };
  const CHIPS = {
    missing_codes: (codes) => `${codes.join(", ")} is missing`,
    outside: (action) => (action === "cap" ? "capped to range" : "invalid is missing"),
    outliers: (action) => (action === "cap" ? "outliers capped" : "outliers dropped"),
    category: () => "category",
    multiply: (factor) => `times ${factor}`,
    divide: (divisor) => `divided by ${divisor}`,
    log: () => "log",
    cycle: (period) => `cycle of ${period}`,
    scale: (scale) => `scaling: ${scale}`,
    weight: (weight) => `weight ${weight}`,
  };
  const { byId } = controls;
  const dialog = byId("column-dialog");
  const selected = new Set();
  const rows = new Map();
  let matching = [];
  let inDialog = [];
  let page = 0;
  let lastClicked = null;

  const SUITS = { number: Draft.isNumber, measure: Draft.isMeasure, category: (column) => !Draft.isMeasure(column) };
  const suits = (element, column) => SUITS[element.closest("[data-for]")?.dataset.for]?.(column) ?? true;
  // Text that is no number is passed on as it is, and the preview says what is wrong with it.
  const typed = (text, column) => (Draft.isNumber(column) && text.trim() && isFinite(text) ? Number(text) : text);

  function shownValue(rule, name) {
    const fill = rule.fill ?? null;
    if (name === "fill_by") return fill === null || fill === "mean" || fill === "median" ? fill : "value";
    if (name === "missing_codes") return (rule.missing_codes ?? []).join("; ");
    return rule[name] ?? draft.defaults[name];
  }

  function setRule(control, columns) {
    const name = control.dataset.rule;
    const value = controls.read(control);
    for (const column of columns.filter((column) => suits(control.selectedOptions?.[0] ?? control, column))) {
      const { rule } = column;
      if (name === "fill_by") rule.fill = value !== "value" ? value : Draft.isNumber(column) ? 0 : "(missing)";
      else if (name === "fill") rule.fill = typed(value ?? (Draft.isNumber(column) ? "0" : ""), column);
      else if (name !== "missing_codes") rule[name] = value ?? draft.defaults[name];
      else rule[name] = (value ?? "").split(";").map((code) => code.trim()).filter(Boolean).map((code) => typed(code, column));
    }
    changed();
  }

  function showRules(container, columns, ruleOf) {
    for (const element of container.querySelectorAll("[data-for]")) element.hidden = !columns.some((column) => suits(element, column));
    for (const control of container.querySelectorAll("[data-rule]")) {
      const values = new Set(columns.filter((column) => suits(control, column)).map((column) => shownValue(ruleOf(column), control.dataset.rule)));
      controls.write(control, values.size === 1 ? [...values][0] : null);
      control.indeterminate = values.size > 1;
      if (values.size > 1 && control.tagName === "SELECT") control.selectedIndex = -1;
    }
    const fillBy = container.querySelector('[data-rule="fill_by"]');
    const needsValue = columns.some((column) => ["feature", "weight"].includes(draft.roleOf(column)));
    fillBy.options[0].textContent = needsValue ? "Drop the row" : "Leave empty";
    container.querySelector('[data-rule="fill"]').hidden = fillBy.value !== "value";
  }

  // The rules that have no control in the row, each as a button that removes it.
  function showChips(container, column, rule) {
    const chips = Object.keys(CHIPS).filter((name) => name in rule).map((name) => [name, CHIPS[name](rule[name])]);
    const key = JSON.stringify([column.name, chips]);
    if (container.shownKey === key) return;
    container.shownKey = key;
    container.replaceChildren();
    for (const [name, text] of chips) {
      const chip = Object.assign(document.createElement("button"), { className: "badge", textContent: `${text} ✕`, title: "Remove this rule" });
      chip.ariaLabel = `${text}: remove from ${column.name}`;
      chip.addEventListener("click", () => {
        delete column.rule[name];
        container.closest("tr").querySelector("[data-more]").focus();
        changed();
      });
      container.append(chip);
    }
  }

  function makeRow(column) {
    const row = controls.clone("column-row");
    row.addEventListener("input", ({ target }) => target.dataset.rule && setRule(target, [column]));
    row.querySelector("[data-more]").addEventListener("click", () => openDialog([column]));
    row.querySelector("[data-select]").addEventListener("click", ({ target, shiftKey }) => {
      const ends = [matching.indexOf(column), matching.indexOf(shiftKey && matching.includes(lastClicked) ? lastClicked : column)];
      select(matching.slice(Math.min(...ends), Math.max(...ends) + 1), target.checked);
      lastClicked = column;
    });
    return row;
  }

  function showRow(column) {
    if (!rows.has(column)) rows.set(column, makeRow(column));
    const row = rows.get(column);
    const part = (name) => row.querySelector(`[data-${name}]`);
    const rule = draft.activeRule(column);
    const isSummarised = draft.isSummarised(column);
    row.dataset.role = rule.role;
    row.classList.toggle("selected", selected.has(column));
    part("select").checked = selected.has(column);
    part("name").textContent = part("name").title = column.name;
    part("facts").textContent = column.isAbsent ? "Not in this dataset" : isSummarised ? "Gone after grouping" : (column.facts ?? "New column");
    showChips(part("chips"), column, rule);
    for (const control of row.querySelectorAll("[data-label]")) control.ariaLabel = `${control.dataset.label} ${column.name}`;
    showRules(row, [column], () => rule);
    part('rule="role"').disabled = isSummarised;
    // A rule that is in force is never hidden, even on an ignored column.
    const isInUse = !["ignore", "id"].includes(rule.role);
    part("missing").hidden = !isInUse && !("fill" in rule);
    part("range").hidden = !Draft.isNumber(column) || (!isInUse && !("min" in rule) && !("max" in rule) && !part("range").contains(document.activeElement));
    return row;
  }

  function select(columns, isSelected) {
    for (const column of columns) isSelected ? selected.add(column) : selected.delete(column);
    show();
  }

  function openDialog(columns) {
    inDialog = columns;
    const isOne = columns.length === 1;
    byId("column-dialog-title").textContent = `Rules for ${isOne ? columns[0].name : `${columns.length} columns`}`;
    byId("column-dialog-note").textContent = isOne ? (columns[0].facts ?? "") : "A change applies to each selected column that it suits. Blank fields may differ between them.";
    showRules(dialog, inDialog, (column) => column.rule);
    dialog.showModal();
  }

  // A column does not leave the list merely because its role was just changed.
  function search() {
    const words = byId("column-search").value.trim().toLowerCase();
    const role = byId("role-filter").value;
    const isShown = new Set(matching);
    matching = draft.columns.filter(
      (column) => column.name.toLowerCase().includes(words) && (!role || draft.roleOf(column) === role || isShown.has(column)),
    );
  }

  function show() {
    search();
    const existing = new Set(draft.columns);
    for (const column of selected) if (!existing.has(column)) selected.delete(column);
    page = Math.max(0, Math.min(page, Math.ceil(matching.length / PAGE_SIZE) - 1));
    const start = page * PAGE_SIZE;
    const shown = matching.slice(start, start + PAGE_SIZE).map(showRow);
    const body = byId("column-rows");
    // Moving a row would take the focus from it.
    if (shown.length !== body.rows.length || shown.some((row, at) => row !== body.rows[at])) body.replaceChildren(...shown);
    byId("no-columns").hidden = matching.length > 0;
    byId("column-paging").hidden = matching.length <= PAGE_SIZE;
    byId("column-range").textContent = `${start + 1}–${start + shown.length} of ${matching.length}`;
    byId("columns-previous").disabled = page === 0;
    byId("columns-next").disabled = start + PAGE_SIZE >= matching.length;

    const nSelected = matching.filter((column) => selected.has(column)).length;
    byId("select-all").checked = nSelected > 0 && nSelected === matching.length;
    byId("select-all").indeterminate = nSelected > 0 && nSelected < matching.length;
    byId("bulk").hidden = selected.size === 0;
    byId("bulk-count").textContent = `${selected.size} selected`;
    const roles = draft.columns.map((column) => draft.roleOf(column));
    byId("role-counts").textContent = Object.entries(ROLE_COUNTS)
      .map(([role, words]) => [roles.filter((each) => each === role).length, words])
      .filter(([count]) => count > 0)
      .map(([count, words]) => `${count} ${count === 1 ? words.replace("features", "a feature") : words}`)
      .join(" · ");
    if (dialog.open) showRules(dialog, inDialog, (column) => column.rule);
  }

  function turnTo(number) {
    page = number;
    show();
  }

  for (const id of ["column-search", "role-filter"]) {
    byId(id).addEventListener("input", () => {
      matching = [];
      turnTo(0);
    });
  }
  byId("columns-previous").addEventListener("click", () => turnTo(page - 1));
  byId("columns-next").addEventListener("click", () => turnTo(page + 1));
  byId("select-all").addEventListener("click", ({ target }) => select(matching, target.checked));
  byId("bulk-clear").addEventListener("click", () => select([...selected], false));
  byId("bulk-rules").addEventListener("click", () => openDialog([...selected]));
  byId("bulk-reset").addEventListener("click", () => {
    for (const column of selected) column.rule = { role: column.rule.role, missing_codes: column.rule.missing_codes ?? [] };
    changed();
  });
  byId("bulk-only").addEventListener("click", () => {
    // Filled gaps and capped values serve the distance, and would only blur a profile.
    const described = { role: "describe", fill: draft.defaults.fill, outliers: draft.defaults.outliers };
    for (const column of draft.columns) if (column.rule.role === "feature" && !selected.has(column)) Object.assign(column.rule, described);
    for (const { rule } of selected) rule.role = "feature";
    draft.listed = [...draft.columns.filter((column) => selected.has(column)), ...draft.listed];
    changed();
  });
  byId("bulk-role").addEventListener("change", ({ target }) => {
    for (const column of selected) column.rule.role = target.value;
    target.value = "";
    changed();
  });
  dialog.addEventListener("input", ({ target }) => setRule(target, inDialog));
  return show;
}
