"""Any order of loads, switches, rollbacks and removals, beside a model of what the site should show."""

from contextlib import closing, suppress
from datetime import UTC, date, datetime
from itertools import count, takewhile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from recsys.config.settings import Cassandra
from recsys.errors import BadInput, NotLive, Refused
from recsys.serving import claims, publishing
from recsys.serving.cassandra_store import CassandraStore
from recsys.serving.reader import LiveReader
from recsys.serving.records import Listing, Origin
from recsys.serving.sqlite import SqliteStore

DAYS, TITLES, IDS = st.integers(1, 3), st.sampled_from("ab"), "xyz"


class Cut(Exception):
    pass


class CutShort:
    """The store, for a writer that dies after its first row."""

    def __init__(self, store):
        self._store = store

    def __getattr__(self, name):
        return getattr(self._store, name)

    def write_listings(self, pipeline, version_id, rows):
        self._store.write_listings(pipeline, version_id, [next(iter(rows))])
        raise Cut


class Site(RuleBasedStateMachine):
    """`history` ends with the live version. `titles` are those of the stored ones."""

    def __init__(self, store, pipeline):
        super().__init__()
        self.store, self.pipeline, self.history, self.is_held, self.titles = store, pipeline, [], False, {}

    def load(self, store, day, title):
        listings = [Listing(own, title, None) for own in IDS]
        draft = publishing.Draft(self.pipeline, date(2024, 1, day), Origin("", "", "", ""), 0, None, {}, listings)
        version = publishing.load(store, draft)
        self.titles[version.id] = title
        return version

    def way_back(self):
        return next((own for own in reversed(self.history[:-1]) if own in self.titles), None)

    @rule(day=DAYS, title=TITLES, is_fit=st.booleans())
    def publish(self, day, title, is_fit):
        version, live = self.load(self.store, day, title), self.history[-1:]
        may_switch = not self.is_held and all(own != version.id and own[:10] <= version.id[:10] for own in live)
        if may_switch and live and not is_fit:
            with pytest.raises(Refused):
                publishing.go_live(self.store, version, lambda _: ["unfit"])
            return
        assert (publishing.go_live(self.store, version, lambda _: []) == publishing.IS_LIVE) == may_switch
        if may_switch:
            self.history = [*(own for own in self.history if own != version.id), version.id]

    @rule(day=DAYS, title=TITLES)
    def die_in_mid_load(self, day, title):
        with suppress(Cut):
            self.load(CutShort(self.store), day, title)

    @precondition(lambda self: self.history)
    @rule(choice=st.none() | st.integers(0, 5))
    def roll_back(self, choice):
        asked = None if choice is None else sorted(self.titles)[choice % len(self.titles)]
        if not (target := asked or self.way_back()):
            with pytest.raises(BadInput, match="no stored version"):
                publishing.rollback(self.store, self.pipeline)
            return
        publishing.rollback(self.store, self.pipeline, asked)
        self.history, self.is_held = [*takewhile(lambda own: own != target, self.history), target], True

    @precondition(lambda self: self.history)
    @rule()
    def release(self):
        assert publishing.release(self.store, self.pipeline) == self.is_held
        self.is_held = False

    @rule()
    def remove_all_that_has_expired(self):
        now, needed = datetime.now(UTC), {*self.history[-1:], self.way_back()}
        for version_id in claims.expired_versions(self.store, self.pipeline, now):
            assert claims.remove_version(self.store, self.pipeline, version_id, now)
        self.titles = {own: title for own, title in self.titles.items() if own in needed}

    @invariant()
    def the_models_version_is_live_and_whole(self):
        assert {version.id for version in self.store.versions(self.pipeline)} == self.titles.keys()
        if not self.history:
            with pytest.raises(NotLive):
                LiveReader(self.store, self.pipeline)
            return
        reader = LiveReader(self.store, self.pipeline)
        assert reader.version.id == self.history[-1]
        assert {reader.listing(own).title for own in IDS} == {self.titles[self.history[-1]]}


@pytest.mark.parametrize(("kind", "examples"), [("sqlite", 60), ("cassandra", 5)])
def test_the_store_follows_the_model(kind, examples, request, tmp_path):
    if kind == "cassandra":
        store = CassandraStore(Cassandra(**request.getfixturevalue("cassandra")), "protocol")
    else:
        store = SqliteStore(tmp_path / "store", "protocol")
    with closing(store):
        numbers, budget = count(), settings(max_examples=examples, stateful_step_count=20)
        run_state_machine_as_test(lambda: Site(store, f"pipeline{next(numbers)}"), settings=budget)
