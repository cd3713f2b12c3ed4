"""The addresses of waves and pinned builds."""

from django.urls import path

from requests_queue.views import wave_pages, waves

urlpatterns = [
    path("waves/", wave_pages.wave_list, name="waves"),
    path("waves/<int:wave_id>/", wave_pages.wave_page, name="wave"),
    path("waves/<int:wave_id>/edit/", waves.edit_wave, name="edit-wave"),
    path("waves/<int:wave_id>/cancel/", waves.cancel_wave, name="cancel-wave"),
    path("waves/<int:wave_id>/retry/", waves.retry_wave, name="retry-wave"),
    path("waves/<int:wave_id>/again/", waves.run_wave_again, name="run-wave-again"),
    path("waves/<int:wave_id>/stop/", waves.stop_repeating, name="stop-repeating"),
    path("waves/new/", waves.new_wave, name="new-wave"),
    path("waves/suggested/", waves.suggested_wave, name="suggested-wave"),
    path("pins/", waves.pins, name="pins"),
]
