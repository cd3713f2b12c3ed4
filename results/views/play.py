"""The page that plays one or two figures as text."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from results.pages.answers.scope import Scope
from results.pages.answers.ticked import ticked_figures
from results.pages.playing import PASSAGE, track_of


def play(request: HttpRequest) -> HttpResponse:
    scope = Scope(request)
    figures = ticked_figures(scope, most=2)
    prompt = int(scope.number("prompt", "Prompt, tokens") or 0)
    filled = int(scope.number("context", "Context, tokens") or 0)
    tracks = [track_of(scope, figure, prompt, filled) for figure in figures]
    context = {
        "tracks": tracks,
        "can_play": any(track.tps for track in tracks),
        "passage": PASSAGE,
        "headline": "Feel the speed",
        "description": " ".join(str(track.says[0]) for track in tracks),
    }
    return render(request, "results/play.html", context)
