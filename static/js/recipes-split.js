// The rules editor's split into periods or categories. It returns the function that shows the current state.
function setUpSplit(draft, changed) {
  const { byId, offer } = controls;
  const { split } = draft;
  const [by, into, fit, list] = ["split-by", "split-into", "split-fit", "periods"].map(byId);
  const isDated = (column) => ["date", "datetime"].includes(column?.kind);
  const candidates = () => [...draft.source, ...draft.newColumns].filter((column) => !draft.isSummarised(column));

  function addRow(period) {
    const row = controls.clone("period-step");
    for (const input of row.querySelectorAll("input")) controls.write(input, period[input.dataset.field] ?? null);
    row.addEventListener("input", ({ target }) => {
      period[target.dataset.field] = target.value.trim() || undefined;
      changed();
    });
    row.querySelector("[data-remove]").addEventListener("click", () => {
      split.periods.splice(split.periods.indexOf(period), 1);
      row.remove();
      if (split.periods.length === 0) split.into = "year";
      changed();
    });
    list.append(row);
  }

  // After a span of years, the next span of that length is the likely wish.
  function addPeriod() {
    const { start, end } = split.periods.at(-1) ?? {};
    const areYears = [start, end].every((edge) => /^\d{4}$/.test(edge));
    split.periods.push(areYears ? { start: Number(end) + 1, end: 2 * end - start + 1 } : {});
    addRow(split.periods.at(-1));
  }

  by.addEventListener("change", () => {
    const wasDated = isDated(split.by);
    split.by = candidates().find(({ name }) => name === by.value);
    if (!isDated(split.by)) split.into = "values";
    else if (!wasDated) split.into = split.periods.length ? "periods" : "year";
    changed();
  });
  into.addEventListener("change", () => {
    split.into = into.value;
    if (split.into === "periods" && split.periods.length === 0) addPeriod();
    changed();
  });
  fit.addEventListener("change", () => {
    split.fit = fit.value;
    changed();
  });
  byId("add-period").addEventListener("click", () => {
    addPeriod();
    changed();
    list.lastElementChild.querySelector("input").focus();
  });
  split.periods.forEach(addRow);
  byId("split-fold").open = Boolean(split.by);

  return () => {
    if (!draft.columns.includes(split.by)) split.by = undefined;
    offer(by, candidates(), split.by, "No split");
    into.value = split.into;
    fit.value = split.fit;
    into.hidden = !split.by || (split.into === "values" && !isDated(split.by));
    byId("split-periods").hidden = !split.by || split.into !== "periods";
    byId("split-fitting").hidden = !split.by;
  };
}
