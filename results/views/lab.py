"""The page about the lab, its logo, and the desk's form for both."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_POST

from results.access.permissions import admins_only
from results.core import images
from results.core.errors import RefusalError
from results.models import LabProfile, Source
from results.models.lab import LICENCES
from results.publishing.lab import NO_LOGO, change_profile, hide_sample
from results.views.common import posted, refusals_on
from results.views.editing import keep_others_edits

LOGO_SIDE = 512  # pixels
A_DAY_S = 86_400


class ProfileForm(forms.ModelForm[LabProfile]):
    licence = forms.ChoiceField(
        label="Data licence",
        choices=[("", "Not stated"), *[(key, LICENCES[key].name) for key in LICENCES]],
        required=False,
        help_text="For the lab's own figures. Other sources keep their terms.",
    )
    new_logo = forms.FileField(
        label="Logo",
        required=False,
        help_text=images.LIMITS,
        widget=forms.FileInput({"accept": images.ACCEPT}),
    )
    remove_logo = forms.BooleanField(label="Remove the logo", required=False)

    class Meta:
        model = LabProfile
        fields = ["name", "headline", "introduction", "contact", "licence", "about"]
        widgets = {"introduction": forms.Textarea({"rows": 3})}
        help_texts = {
            "name": "In every title, and on the lab's own rows.",
            "headline": "The front page's heading.",
            "introduction": "Plain text, below the headline.",
            "contact": "An email address or a link, at the foot of every page.",
            "about": "Markdown: who you are, what you run on, and who pays for it.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("name", "headline", "introduction", "contact"):
            default = getattr(settings, f"LAB_{name.upper()}")
            self.fields[name].widget.attrs["placeholder"] = default
        if not self.instance.logo_digest:
            del self.fields["remove_logo"]

    def clean_name(self) -> str:
        return " ".join(self.cleaned_data["name"].split())  # it stands in mail headers

    def clean_new_logo(self) -> images.Picture | None:
        upload: UploadedFile | None = self.cleaned_data["new_logo"]
        if not upload:
            return None
        try:
            return images.reencode(upload.read(images.MAX_BYTES + 1), LOGO_SIDE)
        except RefusalError as refusal:
            raise forms.ValidationError(str(refusal)) from refusal

    def words(self) -> dict[str, str]:
        return {name: self.cleaned_data[name] for name in self.Meta.fields}

    def logo(self) -> images.Picture | None:
        removed = NO_LOGO if self.cleaned_data.get("remove_logo") else None
        uploaded: images.Picture | None = self.cleaned_data["new_logo"]
        return uploaded or removed


def about(request: HttpRequest) -> HttpResponse:
    return render(request, "results/about.html", {"headline": "About the lab"})


@cache_control(public=True, max_age=A_DAY_S)  # another logo has another address
def logo(request: HttpRequest) -> HttpResponse:
    profile = LabProfile.objects.exclude(logo_digest="").first()
    if profile is None:
        raise Http404
    return HttpResponse(bytes(profile.logo), content_type=profile.logo_type)


@admins_only
def edit_profile(request: HttpRequest) -> HttpResponse:
    form = ProfileForm(
        request.POST or None, request.FILES or None, instance=LabProfile.stored()
    )
    keep_others_edits(form)
    if form.is_valid():
        with refusals_on(form):
            actor = request.user.get_username()
            change_profile(form.words(), logo=form.logo(), actor=actor)
            messages.success(request, "Saved. Every page shows it now.")
            return redirect("desk-site")
    context = {
        "form": form,
        "title": "The lab's site",
        "action": "Save",
        "sample": Source.objects.filter(is_sample=True).first(),
    }
    return render(request, "results/edit_profile.html", context)


@require_POST
@admins_only
def show_or_hide_sample(request: HttpRequest) -> HttpResponse:
    hidden = posted(request, "sample") != "show"
    hide_sample(hidden=hidden, actor=request.user.get_username())
    if hidden:
        messages.success(request, "The sample is hidden. This page can show it again.")
    else:
        messages.success(request, "The sample is shown again.")
    return redirect("desk-site")
