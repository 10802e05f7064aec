"""Applies files of stock and prices to the store, with no refresh."""

from collections import Counter

from recsys.config.load import ConfigFile
from recsys.errors import BadInput, Refused
from recsys.evaluation.gate import too_much_sold_out
from recsys.ingest import files, set_aside
from recsys.ingest.stock_files import read_stock
from recsys.pipeline.dates import today
from recsys.pipeline.table import PIPELINES
from recsys.places import Place
from recsys.serving import stock
from recsys.serving.connect import open_store

# Fewer available products than this swing too much to judge by.
_ENOUGH_TO_JUDGE = 4


def apply_files(file: ConfigFile, paths: list[Place], is_snapshot: bool, is_forced: bool) -> str:
    """In order, and all or none. Returns an account of it."""
    config = file.load()
    settings = config.catalog.model_copy(update={"columns": config.availability.columns})
    with open_store(config) as store:
        stocks = known = store.stocks()
        if not known:
            raise BadInput("nothing is published yet, so no product is known. Run `recsys run` first.")
        ids, rows, unknown, reasons = stock.known_ids(known), 0, 0, Counter[str]()
        newest = max((own for name in PIPELINES for own in store.versions(name)), key=lambda own: own.date)
        currencies = newest.origin.currencies
        for path in paths:
            name, broken = files.shown_name(file.folder, path), list[set_aside.SetAside]()
            lines, read = read_stock(path, name, settings, today(config.shop), currencies, broken)
            if is_snapshot and not read:
                raise BadInput(
                    f"{name}: a snapshot with no rows would sell out the shop. Check the export that wrote it."
                )
            own = Counter(row.reason for row in broken)
            set_aside.refuse_too_many(name, "rows", read, own, broken, config.limits.max_set_aside)
            strangers = sorted(lines.keys() - ids)
            if strangers and len(lines) - len(strangers) < max(1, config.limits.min_matched_events * len(lines)):
                raise BadInput(
                    f'{name}: {len(strangers):,} of {len(lines):,} ids are unknown, such as "{strangers[0]}"; '
                    f'catalogue ids look like "{min(known)}". Use the same ids, or set availability.columns.id.'
                )
            stocks = stock.after_file(stocks, lines, is_snapshot)
            rows, unknown, reasons = rows + read, unknown + len(strangers), reasons + own
        before, after = map(stock.count_available, (known, stocks))
        if not is_forced and (objection := too_much_sold_out(config.gate, after, before, _ENOUGH_TO_JUDGE)):
            raise Refused(f"nothing was changed: {objection}. Repair the file, or apply it on purpose with --force.")
        changed = stock.differing(stocks, known)
        store.write_stocks(changed)
    states = [(known[own.item_id].state, own.state) for own in changed]
    counts = {
        "products sold out": sum(old.available > new.available for old, new in states),
        "are back": sum(old.available < new.available for old, new in states),
        "have a new price": sum(old.price != new.price for old, new in states),
    }
    account = f"read {rows:,} rows: {', '.join(f'{n:,} {what}' for what, n in counts.items())}; {after:,} are available"
    account += f"; {unknown:,} ids are not in the catalogue" if unknown else ""
    return account + (f"; set aside rows: {set_aside.describe(reasons)}" if reasons else "")


def configured_files(file: ConfigFile) -> list[Place]:
    """Of snapshots, only the last by name."""
    settings = file.load().availability
    if not settings.path:
        raise BadInput("give a file, or set availability.path.")
    found = files.find_files(file.folder, settings.path, "availability.path")
    return found[-1:] if settings.snapshot else found
