"""The addresses of waves and pinned builds."""

from django.urls import path

from requests_queue.views import waves

urlpatterns = [
    path("waves/<int:wave_id>/", waves.wave_page, name="wave"),
    path("waves/new/", waves.new_wave, name="new-wave"),
    path("waves/suggested/", waves.suggested_wave, name="suggested-wave"),
    path("pins/", waves.pins, name="pins"),
]
