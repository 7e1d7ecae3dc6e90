"""Types the start of a command into psql on a terminal, presses Tab, and checks how psql goes on."""

import os
import pty
import select
import subprocess

COMPLETIONS = {
    "SELECT * FROM read": "ing ",
    "UPDATE reading SET pr": "ice ",
    "ALTER TABLE reading DROP CONSTRAINT reading_pr": "ice_check ",
    "DROP INDEX public.read": "ing_pkey ",
    "SELECT * FROM information_sch": "ema.",
    "DROP FUNCTION surg": "e ",
    "ALTER TYPE tide RENAME VALUE 'fl": "ood' ",
    "ALTER ROLE postg": "res ",
    "SET statement_ti": "meout ",
    "SET timezone TO 'Europe/Osl": "o' ",
    "\\connect postg": "res ",
}


def await_text(terminal: int, text: str) -> None:
    shown = b""
    while text.encode() not in shown:
        assert select.select([terminal], [], [], 60)[0], f"waited for {text!r}, and saw {shown!r}"
        shown += os.read(terminal, 4096)


def main() -> None:
    terminal, their_end = pty.openpty()
    command = ["psql", "-X", "--set=PROMPT1=ready>", "--set=HISTFILE=/dev/null"]
    with subprocess.Popen(command, stdin=their_end, stdout=their_end, env=os.environ | {"TERM": "dumb"}) as psql:
        try:
            await_text(terminal, "ready>")
            for typed, rest in COMPLETIONS.items():
                os.write(terminal, f"{typed}\t".encode())
                await_text(terminal, typed + rest)
                os.write(terminal, b"\x15")  # Ctrl-U clears the line.
        finally:
            psql.kill()


main()
