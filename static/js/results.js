// Draws the figures that the server put into the page, as they come into view.
// A page updates by swapping in a new #results. Its plots are kept (hx-preserve), so only changes are drawn.
(() => {
  const PNG_TITLE_HEIGHT = 48;
  const darkColors = JSON.parse(document.getElementById("dark-colors").textContent);
  const drawn = new WeakMap();

  // Only colour attributes are swapped: a label may well read "#ffffff".
  function darken(value, isColor = false) {
    if (Array.isArray(value)) return value.map((item) => darken(item, isColor));
    if (value && typeof value === "object") {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, darken(item, key.includes("color"))]));
    }
    return isColor ? (darkColors[value] ?? value) : value;
  }

  async function draw(figure) {
    const plot = figure.querySelector(".plot");
    const source = figure.querySelector("script").textContent;
    const { theme } = document.documentElement.dataset;
    if (drawn.get(plot) !== theme + source) {
      const isNew = !drawn.has(plot);
      drawn.set(plot, theme + source);
      await Plotly.react(plot, theme === "dark" ? darken(JSON.parse(source)) : JSON.parse(source));
      if (isNew) plot.on("plotly_click", ({ points }) => follow(plot.closest(".chart"), points[0].customdata));
    }
    figure.dataset.drawn = theme;
  }

  function follow(figure, number) {
    if (!number || !figure.dataset.selects) return;
    if (figure.dataset.selects === "k") document.getElementById(`select-k-${number}`)?.click();
    else location.assign(`${figure.dataset.solution}clusters/${number}/${figure.dataset.part}`);
  }

  function savePng(figure) {
    const { title } = figure.dataset;
    const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
    const text = new Option(title).innerHTML;
    const top = PNG_TITLE_HEIGHT + (layout.showlegend || layout.xaxis?.side === "top" ? 56 : 0);
    const height = layout.height + top;
    Object.assign(layout, { height, title: { text, x: 0.02, y: 1, yanchor: "top", pad: { t: 16 } } });
    layout.margin = { l: 24, r: 24, b: 24, t: top };
    const width = Math.max(640, figure.clientWidth);
    return Plotly.downloadImage({ data, layout }, { format: "png", filename: title, width, height, scale: 2 });
  }

  const figures = () => document.querySelectorAll(".chart");
  const watcher = new IntersectionObserver(
    (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && target.isConnected && draw(target)),
    { rootMargin: "300px" },
  );

  // With many k, the bar and the table scroll on their own. The page itself must stay where it is.
  function revealSelection() {
    for (const item of document.querySelectorAll(":is(.k-bar, .part-bar) [aria-current], tr.selected")) {
      const box = item.closest(".segmented, .table-wrap");
      box.scrollTo(item.offsetLeft - box.clientWidth / 2, item.offsetTop - box.clientHeight / 2);
    }
  }

  function refresh() {
    revealSelection();
    watcher.disconnect();
    figures().forEach((figure) => watcher.observe(figure));
  }

  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-png]")) savePng(target.closest(".chart"));
    else if (!target.closest("a")) target.closest("tr[data-selects-k]")?.querySelector("a").click();
  });
  // A swap can change the height of what lies above the reader. What they look at must not move.
  const anchorTop = () => document.querySelector("[data-anchor]")?.getBoundingClientRect().top;
  let topBeforeSwap;
  document.addEventListener("htmx:beforeSwap", () => (topBeforeSwap = anchorTop()));
  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target.id === "results" && topBeforeSwap < innerHeight / 2) scrollBy(0, anchorTop() - topBeforeSwap);
  });
  document.addEventListener("htmx:beforeCleanupElement", ({ target }) => drawn.has(target) && Plotly.purge(target));
  document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "results" && refresh());
  document.addEventListener("themechange", refresh);
  window.addEventListener("beforeprint", () => figures().forEach(draw));
  refresh();
})();
