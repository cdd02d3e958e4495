"""Queueing and following training. `pannier worker` does the work."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from app.api.common import examples, reply, service
from app.api.schemas import Job, Jobs
from app.errors import NotFound
from app.plan import Plan
from app.store.jobs import enqueue, read_jobs

router = APIRouter(tags=["Training"])
_EXAMPLES = examples(everything={}, a_second_horizon={"name": "next-week", "horizon_days": 7})


@router.post("/training-jobs", status_code=202, response_model=Job)
async def queue_job(request: Request, plan: Annotated[Plan | None, _EXAMPLES] = None) -> Response:
    """Takes the options of `pannier train`. A repeated request gets the job that is already under way."""
    shop, plan = service(request), plan or Plan()
    plan.span(shop.settings.timezone)  # refuses bad dates now, not in the worker
    return reply(await shop.write(enqueue, shop.database, plan.model_dump()), 202)


@router.get("/training-jobs", response_model=Jobs)
async def get_jobs(request: Request) -> Response:
    """The newest hundred."""
    shop = service(request)
    return reply({"jobs": await shop.read(read_jobs, shop.database)})


@router.get("/training-jobs/{job_id}", response_model=Job)
async def get_job(request: Request, job_id: Annotated[str, Path(max_length=18)]) -> Response:
    shop = service(request)
    if not job_id.isdecimal() or not (found := await shop.read(read_jobs, shop.database, int(job_id))):
        raise NotFound("There is no such job. GET /training-jobs lists the newest.")
    return reply(found[0])
