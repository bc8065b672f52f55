"""What is kept of a command's output."""

from io import BytesIO

from relay.processes import spawn


def test_colours_and_progress_bars_are_left_out():
    output = b"10%\r100%\r\n\x1b[31mFAILED\x1b[0m test_\x1b[1mx\x1b[39;49;00m\n"
    assert spawn.tail(BytesIO(output)) == "100%\nFAILED test_x"


def test_an_end_that_is_mostly_colours_does_not_begin_inside_a_word():
    output = b"s3cr3t" + b"\x1b[0m" * 20_000 + b"t0ken failed"
    assert spawn.tail(BytesIO(output)) == "failed"
