from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="datasets:list"), name="home"),
    path("accounts/", include("workbench.views.accounts")),
    path("users/", include("workbench.views.users")),
    path("", include("workbench.views.status")),
    path("recipes/", include("workbench.views.recipes")),
    path("datasets/", include("workbench.views.datasets")),
    path("runs/", include("workbench.views.runs")),
    path("runs/", include("workbench.views.results")),
    path("runs/", include("workbench.views.run_pairs")),
    path("", include("workbench.views.tokens")),
    path("api/v1/", include("workbench.api.urls")),
    path("", include("workbench.views.scoring")),
    path("jobs/", include("workbench.views.jobs")),
]
