"""Writes down each input's format and columns, from a sample of it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from recsys.config.catalog import catalog_formats
from recsys.config.events import ANY_OTHER, EventName, event_formats
from recsys.config.formats import CANONICAL_FORMAT
from recsys.errors import BadInput
from recsys.ingest.header import MissingColumns, column_name, recognise_format
from recsys.ingest.records import file_type_of
from recsys.init import guesses
from recsys.init.draft import Draft
from recsys.init.sample import Sample, sniff_type, take_sample
from recsys.places import Place

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_FILES_SAMPLED, _MAX_EVENT_NAMES = 10, 100
_OWN_NAMES = get_args(EventName)


def _file_type(draft: Draft, table: str, path: Place, name: str) -> str:
    file_type: str = draft.get(table, "file_type") or sniff_type(path, name)
    if file_type != file_type_of(path):
        draft.set((table, "file_type"), file_type, "its name does not say so")
    return file_type


def _set_format(draft: Draft, table: str, name: str, sample: Sample) -> bool:
    """Returns whether the columns are still to be mapped."""
    stored = f"separated by {_SEPARATORS[sample.separator]}" if sample.separator else f"as {sample.file_type}"
    draft.set((table, "format"), name, f"{'a plain table' if name == CANONICAL_FORMAT else 'recognised'}, {stored}")
    return draft.get(table, "format") == CANONICAL_FORMAT


def _set_columns(draft: Draft, table: str, columns: Mapping[str, str], known: Sequence[str]) -> None:
    for role, column in columns.items():
        if column != role or role not in known:
            draft.set((table, "columns", role), column)


def _synonyms(draft: Draft, table: str, synonyms: Mapping[str, str]) -> dict[str, str]:
    """With the user's own answers in their place."""
    given = draft.get(table, "columns") or {}
    own = {role: [names] if isinstance(names, str) else names for role, names in given.items()}
    return {**synonyms, **{role: " ".join(map(column_name, names)) for role, names in own.items()}}


def map_catalog(draft: Draft, path: Place, name: str) -> None:
    synonyms = _synonyms(draft, "catalog", guesses.CATALOG_SYNONYMS)
    required = [guesses.spellings(f"{synonyms['id']} handle url_handle"), guesses.spellings(synonyms["title"])]
    try:
        sample = take_sample(path, name, _file_type(draft, "catalog", path, name), required)
        if not sample.records:
            raise BadInput(f"{name}: no products. Check the export that wrote the file.")
        recognised = "google" if sample.file_type == "xml" else recognise_format(sample.columns, catalog_formats())
        columns = guesses.guess_columns(sample.columns, synonyms)
    except MissingColumns as missing:
        raise BadInput(
            f"{name}: which columns hold the id and the title? {missing.seen} Add these lines, with your names:\n"
            '  [catalog.columns]\n  id = "..."\n  title = "..."'
        ) from None
    if _set_format(draft, "catalog", recognised, sample):
        _set_columns(draft, "catalog", columns, list(catalog_formats()[CANONICAL_FORMAT].columns))
        if draft.get("catalog", "columns") and draft.get("catalog", "attributes") is None:
            attributes = guesses.guess_attributes(sample, list(columns.values()))
            draft.set(("catalog", "attributes"), {name: name for name in attributes}, "the other columns with words")


def map_events(draft: Draft, files: Mapping[str, Place]) -> None:
    name, path = next(iter(files.items()))
    file_type = _file_type(draft, "events", path, name)
    synonyms = _synonyms(draft, "events", guesses.EVENT_SYNONYMS)
    if header := draft.get("events", "header"):
        columns = guesses.guess_columns(list(map(column_name, header)), synonyms)
        _set_event(draft, name, columns, list(map(column_name, header)))
        return
    try:
        spread = list(files.items())[:: max(1, len(files) // _FILES_SAMPLED)]
        required = [guesses.spellings(synonyms[role]) for role in ("timestamp", "item_id")]
        samples = [take_sample(own_path, own_name, file_type, required) for own_name, own_path in spread]
    except MissingColumns as missing:
        raise BadInput(_ask_for_columns(path, name, missing)) from None
    sample = samples[0]._replace(records=[record for own in samples for record in own.records])
    if not sample.records:
        raise BadInput(f"{name}: no events. Check the export that wrote the file.")
    columns = guesses.guess_columns(sample.columns, synonyms)
    if _set_format(draft, "events", recognise_format(sample.columns, event_formats()), sample):
        columns = _set_event(draft, name, columns, sample.columns)
    meanings = event_formats().get(draft.get("events", "format"), event_formats()[CANONICAL_FORMAT]).names
    if "event" in columns and ANY_OTHER not in meanings:
        seen = Counter(column_name(record.get(columns["event"], "")) for record in sample.records)
        if len(seen) > _MAX_EVENT_NAMES:
            raise BadInput(
                f'{name}: "{columns["event"]}" has too many values to name events. Set events.columns.event.'
            )
        for own in sorted(seen.keys() - {"", *_OWN_NAMES, *meanings}):
            draft.set(("events", "names", own), guesses.guess_meaning(own), f"a guess, for {seen[own]:,} sampled rows")


def _set_event(draft: Draft, name: str, columns: dict[str, str], present: Sequence[str]) -> dict[str, str]:
    """Write a flat log's columns, and what its rows are if no column says."""
    orders = guesses.guess_columns(present, guesses.ORDER_SYNONYMS)
    if "event" not in columns:
        by_name = guesses.guess_meaning(name.rpartition("/")[2])
        if orders.keys() - {"status"}:
            columns |= orders
            draft.set(("events", "event"), "purchase", "these look like order lines")
        elif by_name in _OWN_NAMES:
            draft.set(("events", "event"), by_name, "no column names the event; a guess from the file's name")
    if not draft.get("catalog", "path"):
        columns |= guesses.guess_columns(present, guesses.PRODUCT_SYNONYMS)
    _set_columns(draft, "events", columns, list(event_formats()[CANONICAL_FORMAT].columns))
    if "event" not in columns and not draft.get("events", "event"):
        raise BadInput(f'{name}: no column names the event. Under [events], add what the rows are:\n  event = "view"')
    return columns


def _ask_for_columns(path: Place, name: str, missing: MissingColumns) -> str:
    if header := guesses.guess_header(path, name):
        names = ", ".join(f'"{column}"' for column in header)
        event = "" if "event" in header else '\n  event = "view"  # or "cart", or "purchase"'
        return (
            f"{name} has no header. Under [events], add these lines, and rename the right columns to item_id, and "
            f"to user_id or session_id:\n  header = [{names}]{event}"
        )
    return (
        f"{name}: which columns hold the time and the product? {missing.seen} Add these lines, with your names:\n"
        '  [events.columns]\n  timestamp = "..."\n  item_id = "..."\n  user_id = "..."'
    )
