"""serve."""

from argparse import Namespace

from recsys.web import server


def serve(arguments: Namespace) -> None:
    server.serve(arguments.file.load(), arguments.host, arguments.port)
