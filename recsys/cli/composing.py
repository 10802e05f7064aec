"""compose, styles and rank, which read the live version's bundle."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Annotated

import msgspec

from recsys.assortments.bundle import Bundle
from recsys.assortments.composer import Composer
from recsys.cli.output import replacing
from recsys.cli.showing import print_assortment, print_json
from recsys.client import Client
from recsys.client.showroom import load_bundle
from recsys.config.rooms import MAX_COUNT
from recsys.errors import BadInput
from recsys.serving.connect import open_store
from recsys.serving.reader import LiveReader
from recsys.serving.store import PATIENT_SECONDS


class Question(msgspec.Struct):
    room: Annotated[list[str], msgspec.Meta(min_length=1, max_length=1000)]
    candidates: list[str]


def _live_bundle(arguments: Namespace) -> Bundle:
    config = arguments.file.load()
    with open_store(config) as store:
        return load_bundle(config, LiveReader(store, "assortments", arguments.arm).version)


def _counts(assignments: Sequence[tuple[str, str]]) -> dict[str, int]:
    for name, count in assignments:
        if not count.isdecimal() or len(count) > 9:
            raise BadInput(f"--count {name}={count}: give a whole number from 0 to {MAX_COUNT}.")
    return {name: int(count) for name, count in assignments}


def compose(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("budget", "room", "style", "arm")}
    config = arguments.file.load()
    with open_store(config) as store, Client(config, timeout=PATIENT_SECONDS) as client:
        assortment = client.compose(arguments.items, counts=_counts(arguments.count), **options).assortment
        if arguments.json:
            print_json(assortment)
        else:
            print_assortment(assortment, LiveReader(store, "assortments", arguments.arm))


def styles(arguments: Namespace) -> None:
    bundle = _live_bundle(arguments)
    described = [
        {
            "number": style.topic,
            "name": style.name,
            "words": style.words,
            "examples": [bundle.ids[e] for e in style.examples],
        }
        for style in bundle.styles.all
    ]
    if arguments.json:
        print_json(described)
        return
    for style in bundle.styles.all:
        example = bundle.products.title[style.examples[0]]
        print(f"{style.topic:>4}  {' '.join(style.words) or style.name}  (such as {example})")


def rank(arguments: Namespace) -> None:
    source = arguments.questions
    try:
        lines = source.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise BadInput(f"{source}: cannot be read as UTF-8 text ({error}). Check the file and its name.") from None
    composer = Composer(_live_bundle(arguments))
    rows = composer.bundle.rows
    with replacing(arguments.out, arguments.file, [source]) as path, path.open("wb") as answers:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                question = msgspec.json.decode(line, type=Question)
                scores = composer.rank(rows(question.room), rows(question.candidates))
            except (msgspec.DecodeError, RecursionError) as error:
                shape = '{"room": ["id", ...], "candidates": ["id", ...]}'
                raise BadInput(f"{source} line {number}: {error}. Write each line as {shape}.") from None
            except BadInput as error:
                raise BadInput(f"{source} line {number}: {error}") from None
            answers.write(msgspec.json.encode({"scores": scores.tolist()}) + b"\n")
