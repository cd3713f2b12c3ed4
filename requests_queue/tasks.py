"""The scheduler's periodic tasks. Their names are public: the settings use them."""

from celery import shared_task

from requests_queue.forecasting import forecast_waiting_jobs, look_up_for_forecasts
from requests_queue.leases import expire_leases
from requests_queue.lookups import look_up_pending
from requests_queue.mail import send_due
from requests_queue.waking import wake_hosts
from requests_queue.waves.repeating import start_due_rounds
from results.tasks import one_at_a_time


@shared_task
@one_at_a_time
def sweep() -> None:
    expire_leases()
    wake_hosts()
    start_due_rounds()


@shared_task
@one_at_a_time
def look_up() -> None:
    look_up_pending()


@shared_task
@one_at_a_time
def forecast_jobs() -> None:
    look_up_for_forecasts()
    forecast_waiting_jobs()


@shared_task
@one_at_a_time
def send_mail() -> None:
    send_due()
