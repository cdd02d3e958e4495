"""Queueing and following training. `pannier worker` does the work."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response

from app.api.common import ServiceDep, examples, reply, service
from app.api.problems import for_api
from app.api.routing import Scope, access
from app.api.schemas import Job, Jobs
from app.database.jobs import NoSuchJob, cancel, enqueue, read_jobs
from app.serving.plan import TrainingPlan, check_plan

router = APIRouter(tags=["Training"])
_JobId = Annotated[str, Path(max_length=18)]
_EXAMPLES = examples(everything={}, a_second_horizon={"name": "next-week", "horizon_days": 7})


@router.post("/training-jobs", status_code=202, response_model=Job)
@access(Scope.admin)
async def queue_job(request: Request, plan: Annotated[TrainingPlan | None, _EXAMPLES] = None) -> Response:
    """Takes the options of `pannier train`. A repeated request gets the job that is already under way."""
    shop = service(request)
    plan = plan or TrainingPlan()
    check_plan(plan, shop.kinds, shop.settings.timezone)
    return reply(await shop.write(enqueue, shop.database, plan.model_dump()), 202)


@router.get("/training-jobs", response_model=Jobs)
@access(Scope.read)
async def get_jobs(shop: ServiceDep) -> Response:
    """The newest hundred."""
    return reply({"jobs": list(map(_worded, await shop.read(read_jobs, shop.database)))})


@router.get("/training-jobs/{job_id}", response_model=Job)
@access(Scope.read)
async def get_job(shop: ServiceDep, job_id: _JobId) -> Response:
    if not (found := await shop.read(read_jobs, shop.database, _number(job_id))):
        raise NoSuchJob
    return reply(_worded(found[0]))


@router.post("/training-jobs/{job_id}/cancel", response_model=Job)
@access(Scope.admin)
async def cancel_job(shop: ServiceDep, job_id: _JobId) -> Response:
    """Stop a waiting or running job. A model that it has already published stays."""
    return reply(_worded(await shop.write(cancel, shop.database, _number(job_id))))


def _number(job_id: str) -> int:
    if not job_id.isdecimal():
        raise NoSuchJob
    return int(job_id)


def _worded(job: dict[str, Any]) -> dict[str, Any]:
    models = [model | {"reason": model["reason"] and for_api(model["reason"])} for model in job["models"]]
    plan = TrainingPlan().model_dump() | job["plan"]  # a schedule stores only the options that it was given
    return job | {"plan": plan, "models": models, "error": job["error"] and for_api(job["error"])}
