// Draws the API's reference. Swagger UI takes its theme from a class on the root element.
{
  const root = document.documentElement;
  const followTheme = () => root.classList.toggle("dark-mode", root.dataset.theme === "dark");
  document.addEventListener("themechange", followTheme);
  followTheme();

  const domNode = document.getElementById("reference");
  SwaggerUIBundle({ domNode, url: domNode.dataset.schema, deepLinking: true, defaultModelsExpandDepth: 0 });
}
