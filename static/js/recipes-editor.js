// The rules editor: it joins the other scripts, and has the scaling and the live preview.
(() => {
  const TYPING_PAUSE_MILLISECONDS = 150;
  const NAMES_LISTED = 4;
  const { byId } = controls;

  // Changes outlive a reload or a look at another page, for as long as the tab is open and the recipe is the same.
  const data = JSON.parse(byId("editor-data").textContent);
  const storageKey = `rules:${location.pathname}${location.search}`;
  const stored = JSON.parse(sessionStorage.getItem(storageKey));
  const startedFrom = JSON.stringify(data.recipe);
  const isRestored = stored?.startedFrom === startedFrom;
  const draft = new Draft(isRestored ? stored.recipe : data.recipe, data.columns, data.defaults);
  const showColumns = setUpColumns(draft, changed);
  const showSplit = setUpSplit(draft, changed);
  const showSteps = setUpSteps(draft, changed);

  let timer;
  let isFetching = false;
  let previewed;
  let isEdited = isRestored;

  function changed() {
    isEdited = true;
    show();
    sessionStorage.setItem(storageKey, JSON.stringify({ startedFrom, recipe: draft.toRecipe() }));
    byId("preview").ariaBusy = true;
    clearTimeout(timer);
    timer = setTimeout(refreshPreview, TYPING_PAUSE_MILLISECONDS);
  }

  // One request at a time, repeated until the preview is that of the current rules.
  async function refreshPreview() {
    if (isFetching) return;
    isFetching = true;
    const panel = byId("preview");
    try {
      for (let rules; (rules = JSON.stringify(draft.toRecipe())) !== previewed; ) {
        const headers = { "X-CSRFToken": document.body.dataset.csrf };
        const response = await fetch(panel.dataset.url, { method: "POST", headers, body: new URLSearchParams({ rules }) });
        const { html, columns } = await response.json();
        for (const column of draft.newColumns) Object.assign(column, columns.find(({ name }) => name === column.name));
        previewed = rules;
        show();
        if (rules === JSON.stringify(draft.toRecipe())) panel.innerHTML = html;
        else previewed = undefined;
      }
      panel.ariaBusy = false;
    } catch {
      workbench.toast("The preview could not be loaded. Check the connection, or reload the page.");
    }
    isFetching = false;
  }

  // Whoever turns scaling off would not expect the proposal's logs and scalings of single columns to stay.
  const rescaled = () => draft.columns.filter((column) => Draft.isMeasure(column) && draft.roleOf(column) === "feature" && (column.rule.log || column.rule.scale));

  function showOwnScales() {
    const names = rescaled().map(({ name }) => name);
    const more = names.length > NAMES_LISTED ? ` and ${names.length - NAMES_LISTED} more` : "";
    byId("own-scales").hidden = draft.settings.scale !== "none" || names.length === 0;
    byId("own-scales").firstElementChild.textContent = `Still logged or scaled by a rule of their own: ${names.slice(0, NAMES_LISTED).join(", ")}${more}.`;
  }

  byId("own-scales").lastElementChild.addEventListener("click", () => {
    for (const { rule } of rescaled()) Object.assign(rule, { log: draft.defaults.log, scale: draft.defaults.scale });
    changed();
  });

  // Hiding the reasons at any change would move the table under the pointer. After grouping, none of them holds.
  function showProposal() {
    const proposal = byId("proposal");
    if (!proposal) return;
    proposal.hidden = draft.isGrouped;
    if (isEdited) proposal.firstElementChild.textContent = "The proposal, before your changes";
  }

  function show() {
    showProposal();
    showColumns();
    showSteps();
    showSplit();
    byId("pca-amount").hidden = !byId("pca-by").value;
    showOwnScales();
    const rules = JSON.stringify(draft.toRecipe());
    for (const input of document.querySelectorAll('input[name="rules"]')) input.value = rules;
  }

  for (const control of document.querySelectorAll("[data-setting]")) {
    controls.write(control, draft.settings[control.dataset.setting]);
    control.addEventListener("input", () => {
      draft.settings[control.dataset.setting] = controls.read(control);
      changed();
    });
  }

  const { pca, unit_length, drop_duplicates, sample } = draft.settings;
  const [pcaBy, pcaAmount] = [byId("pca-by"), byId("pca-amount")];
  pcaBy.value = pca === null ? "" : pca < 1 ? "variance" : "components";
  pcaAmount.value = pca < 1 ? Number((pca * 100).toPrecision(12)) : pca;
  for (const control of [pcaBy, pcaAmount]) {
    control.addEventListener("input", () => {
      if (control === pcaBy) pcaAmount.value = pcaBy.value === "variance" ? 95 : 2;
      const amount = controls.read(pcaAmount);
      // All of the variance is no PCA; sent as 1, it would mean one component.
      draft.settings.pca = { components: amount && Math.ceil(amount), variance: amount && amount < 100 ? amount / 100 : null }[pcaBy.value] ?? null;
      changed();
    });
  }

  byId("reduce-fold").open = unit_length || pca !== null;
  byId("rows-fold").open = draft.filters.length > 0 || drop_duplicates || (sample ?? 1) < 1;
  byId("group-fold").open = draft.isGrouped;
  byId("restored").hidden = !isRestored;
  byId("discard").addEventListener("click", (event) => {
    event.preventDefault();
    sessionStorage.removeItem(storageKey);
    location.reload();
  });
  byId("start-again").addEventListener("click", () => sessionStorage.removeItem(`rules:${location.pathname}`));
  for (const link of document.querySelectorAll('.jumps a[href$="-fold"]')) {
    link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
  }
  show();
  refreshPreview();
})();
