from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from operator import attrgetter
from pkgutil import resolve_name

import pytest

from recsys.config.settings import Config
from recsys.errors import BadInput
from recsys.pipeline import reports
from recsys.pipeline.artefacts import Artefact, Artefacts
from recsys.pipeline.ledger import Ledger, read_runs
from recsys.pipeline.table import PIPELINES
from recsys.pipeline.task import Task

DAY = date(2024, 3, 5)


def config(folder, **tables):
    return Config.model_validate({"catalog": {"path": "p.csv"}, **tables}, context={"folder": folder})


def commit(artefacts, text):
    with artefacts.scratch() as scratch:
        (scratch / "out").mkdir()
        (scratch / "out/data").write_text(text)
        return artefacts.commit("step/key", scratch / "out", text, {})


@pytest.fixture
def artefacts(tmp_path, place):
    return Artefacts(config(tmp_path, storage={"artefacts": str(place)}))


def test_the_first_commit_stands(artefacts):
    commit(artefacts, "first")
    assert (commit(artefacts, "second").path / "data").read_text() == "first"
    assert [*artefacts.shared_scratch.glob("*"), *artefacts.local_scratch.glob("*")] == []


def test_a_truncated_artefact_is_built_again(artefacts):
    (commit(artefacts, "first").place / "data").write_bytes(b"fi")
    assert artefacts.find("step/key") is None
    assert (commit(artefacts, "second").path / "data").read_text() == "second"


def test_steps_of_one_run_may_note_the_same_input_at_once(artefacts):
    with ThreadPoolExecutor(8) as steps:
        list(steps.map(Ledger(artefacts, "run").note, [f"step/{n // 8}" for n in range(400)]))
    [run] = read_runs(artefacts)
    assert len(run.artefact_ids) == 50


def test_a_pin_can_be_moved(artefacts):
    artefacts.pin("monday", "step/gone")
    assert artefacts.pinned("monday") is artefacts.pinned("tuesday") is None
    artefacts.pin("monday", commit(artefacts, "first").id)
    assert artefacts.pinned("monday").summary == "first"


def test_a_later_format_and_a_path_for_an_id_are_refused(artefacts):
    (commit(artefacts, "first").place / "manifest.json").write_bytes(b'{"format": 2}')
    with pytest.raises(BadInput, match="format 2"):
        artefacts.find("step/key")
    with pytest.raises(BadInput, match="no artefact id"):
        artefacts.find("../elsewhere")


def test_a_key_covers_what_the_step_reads_and_nothing_else(tmp_path):
    def key(day=DAY, catalog="catalog/1", days=(("2024-03-04", "a"),), **tables):
        facts = {"days": {name: {"id": day_id, "events": {}, "bot_sessions": 0, "files": []} for name, day_id in days}}
        inputs = {
            "model_catalog": Artefact(catalog, tmp_path, "", {}),
            "events": Artefact(str(days), tmp_path, "", facts),
        }
        step = PIPELINES["alternatives"]["pairs"]
        return Task(
            "alternatives", step, config(tmp_path, **tables), tmp_path, date(2024, 3, 9), day, inputs, tmp_path
        ).artefact_id()

    changed = [
        key(day=date(2024, 3, 6)),
        key(catalog="catalog/2"),
        key(days=[("2024-03-04", "rewritten")]),
        key(signals={"min_coviews": 9}),
    ]
    assert len({key(), *changed}) == 5
    assert key() == key(alternatives={"keep": 9}) == key(days=[("2024-03-04", "a"), ("2024-03-05", "later")])


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_the_table_is_in_order_and_names_what_exists(tmp_path, pipeline):
    earlier, needed = [], set()
    for step in PIPELINES[pipeline].values():
        assert set(step.inputs) <= set(earlier)
        for function in filter(None, (step.function, step.fingerprint)):
            assert callable(resolve_name(f"recsys.pipeline.steps.{function}"))
        for setting in step.settings:
            attrgetter(setting)(config(tmp_path))
        earlier.append(step.name)
        needed.update(step.inputs)
    assert set(earlier) - needed == {"publish"}


def test_old_reports_expire_but_for_the_latest_of_each_pipeline_and_arm(tmp_path):
    artefacts = Artefacts(Config.model_validate({}, context={"folder": tmp_path}))
    runs = {"new": (2, "main"), "backfill": (1, "main"), "other arm": (1, "b")}
    for run, (day, arm) in runs.items():
        reports.save(artefacts, date(2024, 3, day), "alternatives", arm, run, run)
    assert [reports.find(artefacts, run).read_text() for run in runs] == list(runs)
    assert reports.expired(artefacts, datetime.now(UTC) - timedelta(1)) == []
    assert reports.expired(artefacts, datetime.now(UTC) + timedelta(1)) == [reports.find(artefacts, "backfill")]
