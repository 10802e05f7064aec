"""compose, styles and rank, which read the live version's bundle."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Annotated

import msgspec

from recsys.assortments.bundle import Bundle
from recsys.assortments.composer import Composer
from recsys.cli.output import replacing
from recsys.cli.showing import print_assortment, print_json
from recsys.config.rooms import MAX_COUNT
from recsys.config.settings import Config
from recsys.errors import BadInput
from recsys.pipeline.artefacts import Artefacts
from recsys.serving.connect import open_store
from recsys.serving.reader import LiveReader

MAX_PIECES = 100


class Question(msgspec.Struct):
    room: Annotated[list[str], msgspec.Meta(min_length=1, max_length=1000)]
    candidates: list[str]


def _bundle(config: Config, reader: LiveReader) -> Bundle:
    origin = reader.version.origin
    return Bundle.load(Artefacts(config).get(origin.bundle).path / str(origin.variant))


def _counts(assignments: Sequence[tuple[str, str]]) -> dict[str, int]:
    for name, count in assignments:
        if not count.isdecimal() or int(count) > MAX_COUNT:
            raise BadInput(f"--count {name}={count}: give a whole number from 0 to {MAX_COUNT}.")
    return {name: int(count) for name, count in assignments}


def compose(arguments: Namespace) -> None:
    config = arguments.file.load()
    if len(arguments.items) > MAX_PIECES:
        raise BadInput(f"{len(arguments.items):,} pieces are too many to build around. Give {MAX_PIECES} at most.")
    with open_store(config) as store:
        reader = LiveReader(store, "assortments")
        composer = Composer(_bundle(config, reader).today(store.states()))
        seed = composer.bundle.rows(arguments.items)
        style = None if arguments.style is None else composer.bundle.styles.find(arguments.style)
        assortment = composer.compose(seed, arguments.room, arguments.budget, _counts(arguments.count), style)
        if arguments.json:
            print_json(assortment)
        else:
            print_assortment(assortment, reader)


def styles(arguments: Namespace) -> None:
    config = arguments.file.load()
    with open_store(config) as store:
        bundle = _bundle(config, LiveReader(store, "assortments"))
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
    config, source = arguments.file.load(), arguments.questions
    try:
        lines = source.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise BadInput(f"{source}: cannot be read as UTF-8 text ({error}). Check the file and its name.") from None
    with open_store(config) as store:
        composer = Composer(_bundle(config, LiveReader(store, "assortments")))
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
