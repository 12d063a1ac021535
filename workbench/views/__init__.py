"""Pages, by subject. Each module has its own `urlpatterns`."""
