"""How trials are scored, and the figures that follow from them."""

import pytest
from scipy.stats import binomtest

from tests.support.trials import exchange, solving, trial, trial_set, tried
from workers.contract import Receipt, answer_given, derive, verdict_of
from workers.contract.deriving.trials import wilson_interval
from workers.shared.engine_output import EngineOutputError

TOO_LONG = "HTTP 400: the request exceeds the available context size"
NO_TOOLS = "HTTP 400: registry.ollama.ai/library/measured:latest does not support tools"


def figures(*sets):
    """Return the figures of the last set, by metric."""
    [run] = derive(Receipt.model_validate_json(tried(*sets)))
    return {point.metric: point for point in run.points}


@pytest.mark.parametrize(
    ("reply", "expected", "given"),
    [
        ("6 * 7 is 42.\nANSWER: 42", "42", "42"),
        ("ANSWER: 41\nNo, wait.\n**Answer:** 42 (since 6 by 7)", "42", "42"),
        ("**ANSWER**:\n\n42", "42", "42"),
        ("ANSWER: 6 * 7 = 42", "42", "42"),
        ("Of 6 and 7, the product is 42.", "42", "42"),
        ("So \\boxed{1{,}234}", "1234", "1234"),
        ("<answer>$1,234.00</answer>", "1,234", "1234"),
        ("**Final Answer:**\n\nThe LCM of 12 and 18 is 36.", "36", "36"),
        ("Final Answer:\nThe number of 1 bits is 14.", "14", "14"),
        ("ANSWER: 42 is the product of 6 and 7", "42", "42"),
        ("ANSWER: It is Monday", "monday", "monday"),
        ("ANSWER: Monday is the day", "monday", "monday"),
        ("\\boxed{12\\,345}", "12345", "12345"),
        ("\\boxed{12,\\!345}", "12345", "12345"),
        ("ANSWER: −4", "-4", "-4"),
        ("ANSWER: 4", "-4", "4"),
        ("It is 10-4", "4", "10-4"),
        ("ANSWER: 420", "42", "420"),
        ("ANSWER: 4.20", "42", "4.2"),
        ("<think>ANSWER: 42</think>It is 41.", "42", "41"),
        ("ANSWER: 41 or 42", "41", "41 or 42"),
        ("ANSWER: 41 (6 * 7 = 42)", "42", "41"),
        ("ANSWER: 1/2", "1", "1/2"),
        ("ANSWER: 1/2", "0.5", "0.5"),
        ("ANSWER: 1/0", "1", "1/0"),
        ("ANSWER: 1 1/2", "1", "1 1/2"),
        ("\\boxed{\\frac{1}{2}}", "1", "1/2"),
        ("\\boxed{\\frac{1}{2}}", "1/2", "1/2"),
        ("\\boxed{-\\dfrac12}", "1/2", "-1/2"),
        ("It is $\\frac{1}{2}$.", "2", "1/2"),
        ("ANSWER: 1.2", "1/2", "1.2"),
        ("ANSWER: 2 million", "2", "2 million"),
        ("ANSWER: 2.5 Million", "2,500,000", "2500000"),
        ("ANSWER: 2 kittens", "2", "2"),
        ("\\boxed{2^{10}}", "2", "2^10"),
        ("\\boxed{2\\sqrt{3}}", "2", "2√3"),
        ("\\boxed{\\sqrt{2}}", "2", "√2"),
        ("ANSWER: 6 * 7", "6", "6 * 7"),
        ("ANSWER: 2e3", "2", "2e3"),
        ("ANSWER: 3:45", "3", "3:45"),
        ("ANSWER: 1,5", "1", "1,5"),
        ("ANSWER: negative 3", "3", "-3"),
        ("It is not 3.", "3", "not 3"),
        ("ANSWER: .5", "0.5", "0.5"),
        ("ANSWER: -.5", "5", "-0.5"),
        ("It is...5", "5", "5"),
        ("ANSWER: 1 000", "1000", "1000"),
        ("ANSWER: C", "c++", "c"),
        ("ANSWER: C++.", "c++", "c++"),
        ("ANSWER: C#", "c", "c#"),
        ("ANSWER: x - 1", "x + 1", "x 1"),
        ("ANSWER: x+1", "x + 1", "x + 1"),
        ("ANSWER: <the answer alone> Monday", "monday", "monday"),
        ("ANSWER: <the answer alone>", "monday", ""),
        ("ANSWER: New York City", "new york", "new york city"),
        ("It is in New York City.", "new york", "new york city"),
        ("It is in New York.", "new york", "new york"),
        ("It is in New Mexico.", "mexico", "new mexico"),
        ("March 3 falls on a **Monday**.", "monday", "monday"),
        ("It is not on a Monday.", "monday", "not monday"),
        ("ANSWER: Monday or Tuesday", "monday", "monday or tuesday"),
        ("ANSWER: It is a Monday", "monday", "monday"),
        ("ANSWER: The Hague", "the hague", "the hague"),
        ("ANSWER: A", "a", "a"),
        ("It is beta", "\\alpha", "beta"),
        ("ANSWER: A dog", "a", "a dog"),
        ("ANSWER: __import__('os').getpid()", "42", ""),
        ('Backward, it is "Talps".', "talps", "talps"),
        ("ANSWER: \\text{New York}, surely", "new york", "new york"),
        ("ANSWER: " + "9" * 190, "9", "9" * 190),
        ("No, 1937 is not a leap year.", "no", "no"),
        ("Yes, there is no doubt.", "no", "yes"),
        ("I cannot say.", "42", ""),
        ("", "42", ""),
    ],
)
def test_the_answer_is_read_from_a_reply(reply, expected, given):
    tried_once = trial(reply, expected)
    assert answer_given(tried_once) == given
    is_right = given == expected.replace(",", "")
    verdict = "solved" if is_right else "wrong" if given else "no answer"
    assert verdict_of(tried_once) == verdict


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"finish_reason": "length"}, "cut off"),
        ({"answer": None}, "no answer"),
        ({"error": "HTTP 503: Too busy."}, "request failed"),
        ({"error": "HTTP 503: Too busy.", "crash": "BadRequest"}, "request failed"),
        ({"crash": "KeyError: 'name'"}, "harness crashed"),
        ({"turns": 0}, "harness crashed"),
        ({"error": TOO_LONG}, "request failed"),
        ({"exchanges": [exchange(), exchange(error=TOO_LONG)]}, "cut off"),
        ({"error": "Failed to parse input at pos 7"}, "unreadable tool call"),
        ({"error": NO_TOOLS}, "tools refused"),
        ({"error": "tools param requires --jinja flag"}, "tools refused"),
        ({"error": '\\"auto\\" tool choice requires --enable-auto'}, "tools refused"),
    ],
)
def test_other_endings_are_told_from_a_wrong_answer(fields, verdict):
    assert verdict_of(trial(**fields)) == verdict


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 20), (7, 20), (200, 200)])
def test_the_interval_is_wilsons(hits, count):
    interval = binomtest(hits, count).proportion_ci(method="wilson")
    expected = (100 * interval.low, 100 * interval.high)
    assert wilson_interval(hits, count) == pytest.approx(expected, abs=0.001)


def test_a_cut_reply_counts_against_the_model_and_a_failure_does_not():
    trials = [*solving(2, of=3), trial(finish_reason="length"), trial(error="HTTP 503")]
    accuracy = figures(trial_set(trials))["accuracy_pct"]
    assert (accuracy.value, accuracy.n, accuracy.failed_requests) == (50, 4, 1)
    assert (accuracy.min, accuracy.max) == (15.004, 84.996)
    assert accuracy.scenario == "reasoning abc123, 5 tasks, seed 1"
    assert accuracy.note == (
        "Of 4: 2 solved, 1 wrong, 1 cut off. Left out: 1 request failed. HTTP 503"
    )


def test_speeds_weigh_each_reply_by_its_time():
    found = figures(trial_set([trial(tps=100), trial(tps=25)]))
    values = {metric: float(point.value) for metric, point in found.items()}
    assert values == {
        "accuracy_pct": 100,
        "decode_tps": 200 / 5,
        "live_tps": round(202 / 7, 3),
        "task_tokens": 201,
        "task_s": 3.5,
    }


def test_with_no_answer_at_all_there_is_a_gap_and_not_a_zero():
    failed = figures(trial_set([trial(error="HTTP 503")]))["accuracy_pct"]
    refused = figures(trial_set([trial(error=NO_TOOLS)]))["accuracy_pct"]
    assert (failed.outcome, failed.value) == ("failed", None)
    assert (refused.outcome, refused.failed_requests) == ("refused", None)
    assert "does not support tools" in refused.note


def test_a_harness_is_held_against_the_bare_answers_task_by_task():
    def answers(*given, **fields):
        return [trial(one, task=str(at), **fields) for at, one in enumerate(given)]

    bare = trial_set(answers("7", "ANSWER: 7.0", "8", "8", "8"), part="bare")
    found = figures(
        bare,
        trial_set(
            answers("7", "9", "7", "9", "8", turns=3, cached_tokens=60, tool_calls=1),
            part="harness",
            same_tasks_as="bare",
            offers_tools=True,
            metrics=["accuracy_pct", "differs_pct", "task_turns", "cached_pct"],
        ),
    )
    assert found["differs_pct"].value == 60
    assert found["differs_pct"].note == "3 of 5 differ: 1 gained, 1 lost."
    assert (found["task_turns"].value, found["cached_pct"].value) == (3, 60)
    assert found["accuracy_pct"].flags == []


def test_a_cache_that_is_not_reported_is_unknown():
    found = figures(trial_set([trial()], metrics=["cached_pct"]))
    assert (found["cached_pct"].outcome, found["cached_pct"].value) == ("skipped", None)


def test_a_prompt_that_was_cut_is_filed_under_its_real_length():
    accuracy = figures(trial_set([trial()], depth=4096))["accuracy_pct"]
    assert (accuracy.depth, accuracy.flags) == (100, ["cut_prompt"])


def test_a_metric_that_trials_do_not_give_is_refused():
    with pytest.raises(EngineOutputError, match="'kld' is not a metric of trials"):
        figures(trial_set([trial()], metrics=["kld"]))
