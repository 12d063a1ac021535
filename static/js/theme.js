// Loaded before the page is drawn, so that a dark page never flashes white.
(() => {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");

  function apply() {
    document.documentElement.dataset.theme = localStorage.getItem("theme") ?? systemTheme();
    document.dispatchEvent(new Event("themechange"));
  }

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-switch-theme]")) return;
    const wanted = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    if (wanted === systemTheme()) localStorage.removeItem("theme");
    else localStorage.setItem("theme", wanted);
    apply();
  });
  system.addEventListener("change", apply);
  apply();
})();
