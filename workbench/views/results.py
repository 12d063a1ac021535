"""The addresses of a run's results."""

from django.urls import path

from workbench.views import comparison, exports, periods, solutions

app_name = "results"
urlpatterns = [
    path("<uuid:run_id>/periods/", periods.periods, name="periods"),
    path("<uuid:run_id>/compare/", comparison.compare, name="compare"),
    path("<uuid:run_id>/compare/pair/", comparison.pair, name="pair"),
    path("<uuid:run_id>/k/", solutions.clusters, name="clusters"),
    path("<uuid:run_id>/k/<int:k>/", solutions.solution, name="solution"),
    path("<uuid:run_id>/k/<int:k>/choose/", comparison.choose, name="choose"),
    path("<uuid:run_id>/k/<int:k>/names/", solutions.name_clusters, name="names"),
    path("<uuid:run_id>/k/<int:k>/clusters/<int:cluster>/", solutions.cluster, name="cluster"),
    path("<uuid:run_id>/exports/", exports.exports, name="exports"),
    path("<uuid:run_id>/exports/<str:file>", exports.download, name="download"),
]
