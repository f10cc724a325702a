from mpt.cli.progress import Display
from mpt.driver.pace import Progress


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    shown = Display(terminal=True)
    shown(Progress("sampling", 25, 100))
    shown.clear()
    drawn = capsys.readouterr().err
    assert "sampling" in drawn and "25%" in drawn
