"""Every route of the site."""

from django.contrib import admin
from django.contrib.auth import views as auth
from django.contrib.sitemaps import views as sitemaps
from django.urls import include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView

from benchsite import reader_pages
from benchsite.sitemaps import SITEMAPS
from benchsite.views import desk, errors, people, pin_note, reproduce

api_docs = TemplateView.as_view(template_name="benchsite/api_docs.html")
robots = TemplateView.as_view(template_name="robots.txt", content_type="text/plain")
login = auth.LoginView.as_view(template_name="benchsite/login.html")
change_password = auth.PasswordChangeView.as_view(
    template_name="form.html",
    success_url="/desk/",
    extra_context={"title": "Change your password", "action": "Change it"},
)
SITEMAP = {"sitemaps": SITEMAPS}
SITEMAP_INDEX = {**SITEMAP, "sitemap_url_name": "sitemap-section"}

urlpatterns = [
    *reader_pages.url_patterns(),
    path("", include("results.urls")),
    path("", include("requests_queue.urls")),
    path("api/v1/", include("results.api.urls")),
    path("api/v1/", include("requests_queue.api.urls")),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("api/v1/", api_docs, name="api-docs"),
    path("runs/<int:run_id>/reproduce/", reproduce.reproduce, name="reproduce"),
    path("notes/<slug:slug>/pin/", pin_note.pin_note, name="note-pin"),
    path("desk/", desk.desk, name="desk"),
    path("desk/people/", people.accounts, name="desk-people"),
    path("desk/people/<int:user_id>/role/", people.change_role, name="change-role"),
    path(
        "desk/invitations/<int:invitation_id>/withdraw/",
        people.withdraw_invitation,
        name="withdraw-invitation",
    ),
    path("join/<slug:token>/", people.join, name="join"),
    path("login/", login, name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", change_password, name="password"),
    path("robots.txt", robots, name="robots"),
    path("sitemap.xml", sitemaps.index, SITEMAP_INDEX, name="sitemap"),
    path("sitemap-<section>.xml", sitemaps.sitemap, SITEMAP, name="sitemap-section"),
    # The admin's own form would ask for the staff flag.
    path("admin/login/", login, name="admin-login"),
    path("admin/", admin.site.urls),
]

handler400 = errors.bad_request
handler500 = errors.server_error
