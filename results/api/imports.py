"""Importing files."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import generics, parsers, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from results.access.permissions import IsAdmin
from results.api.corrections import ChangeSerializer
from results.core.errors import RefusalError
from results.corrections.fields import MAX_REASON_LENGTH
from results.formats.base import MAX_BYTES, ImportOptions
from results.publishing.edits import EditedError, Edits
from results.publishing.importing import (
    ImportReport,
    import_files,
    pairs,
    read_file,
    rows_of,
)
from results.publishing.proposals import Input, propose_for
from results.publishing.read_files import dry_run_warnings
from results.publishing.saved_plans import MAX_PLAN_BYTES, parse_plan


class ImportSerializer(serializers.Serializer[object]):
    file = serializers.ListField(
        child=serializers.FileField(), min_length=1, help_text="May repeat."
    )
    set = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        help_text="column=value; may repeat.",
    )
    adopt = serializers.CharField(default="")
    plan = serializers.FileField(
        required=False, help_text="Read the tables as this plan says."
    )
    propose = serializers.BooleanField(
        default=False, help_text="Answer with the proposed plan, and store nothing."
    )
    correct = serializers.CharField(
        default="",
        max_length=MAX_REASON_LENGTH,
        help_text="A reason: publish what the files change in stored runs.",
    )
    as_new = serializers.BooleanField(
        default=False, help_text="Take changed figures as new measurements."
    )
    dry_run = serializers.BooleanField(
        default=False, help_text="Answer with the figures, and store nothing."
    )


class ImportedSerializer(serializers.Serializer[ImportReport]):
    warnings = serializers.ListField(child=serializers.CharField())
    figures = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="In a dry run."
    )
    plan = serializers.DictField(required=False, help_text="If `propose` is set.")
    new_runs = serializers.ListField(child=serializers.IntegerField(), required=False)
    known_runs = serializers.ListField(child=serializers.IntegerField(), required=False)
    held_runs = serializers.ListField(child=serializers.IntegerField(), required=False)
    corrections = serializers.IntegerField(required=False)
    changes = ChangeSerializer(
        many=True, required=False, help_text="What `correct` has changed."
    )


class Imports(generics.GenericAPIView[Any]):
    serializer_class = ImportSerializer
    permission_classes = [IsAdmin]
    parser_classes = [parsers.MultiPartParser]

    @extend_schema(responses={200: ImportedSerializer, 201: ImportedSerializer})
    def post(self, request: Request) -> Response:
        """Import files, as `benchsite import_results` does."""
        given = self.get_serializer(data=request.data)
        given.is_valid(raise_exception=True)
        try:
            return _import(given.validated_data, request.user.get_username())
        except EditedError as error:
            return _offer_correction(error)
        except RefusalError as error:
            # This route's fields are the command's options.
            raise RefusalError(error.with_advice) from error


def _import(values: dict[str, Any], actor: str) -> Response:
    options = ImportOptions(set=pairs(values["set"]), adopt=values["adopt"])
    if "plan" in values:
        options.plan = parse_plan(values["plan"].read(MAX_PLAN_BYTES + 1))
    # One byte too many is enough to tell that a file is too large.
    inputs = [Input(file.name, file.read(MAX_BYTES + 1)) for file in values["file"]]
    if values["propose"]:
        proposed = propose_for(inputs, options)
        proposed.require_tables()
        plan = proposed.plan.model_dump(mode="json")
        return Response({"plan": plan, "warnings": proposed.doubts()})
    files = [read_file(name, content, options) for name, content in inputs]
    if values["dry_run"]:
        figures = list(rows_of(files))
        return Response({"figures": figures, "warnings": dry_run_warnings(files)})
    edits = Edits(reason=values["correct"], as_new=values["as_new"])
    report = import_files(files, actor=actor, edits=edits)
    return Response(ImportedSerializer(report).data, status.HTTP_201_CREATED)


def _offer_correction(error: EditedError) -> Response:
    detail = f"{error} To publish it, send correct=REASON."
    changes = ChangeSerializer(error.changes, many=True).data
    return Response({"detail": detail, "changes": changes}, status.HTTP_400_BAD_REQUEST)
