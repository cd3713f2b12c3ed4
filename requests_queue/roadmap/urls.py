"""The addresses of the roadmap's pages."""

from django.urls import path

from requests_queue.views import questions, roadmap

ITEM = "roadmap/<int:item_id>/"

urlpatterns = [
    path("roadmap/", roadmap.roadmap, name="roadmap"),
    path("roadmap/new/", roadmap.new_item, name="new-roadmap-item"),
    path(ITEM, roadmap.item_page, name="roadmap-item"),
    path(f"{ITEM}vote/", roadmap.vote, name="roadmap-vote"),
    path(f"{ITEM}edit/", roadmap.edit_item, name="edit-roadmap-item"),
    path(f"{ITEM}drop/", roadmap.drop_item, name="drop-roadmap-item"),
    path(f"{ITEM}change/", roadmap.change_item, name="change-roadmap-item"),
    path(
        "requests/<int:request_id>/roadmap/",
        questions.place_request,
        name="place-request",
    ),
]
