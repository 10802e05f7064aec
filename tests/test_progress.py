import io
from itertools import count

from recsys import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_an_hour_of_work_is_a_few_plain_lines_in_a_log(monkeypatch):
    seconds = count()
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(seconds))
    log = io.StringIO()
    with progress.logging_as("topics  ", log):
        list(progress.track("sweeps", range(3600)))
    lines = log.getvalue().splitlines()
    assert 3 <= len(lines) <= 12
    assert lines[0] == "topics  sweeps: 15 of 3,600"
    assert "\r" not in log.getvalue()


def test_a_terminal_gets_a_bar():
    terminal = Terminal()
    with progress.logging_as("", terminal), progress.Progress("sweeps", 4) as bar:
        progress.time.sleep(0.6)
        bar.advance(2)
    assert "\rsweeps" in terminal.getvalue()
    assert "2/4" in terminal.getvalue()
