import os
import select
import signal
import subprocess
import sys

import pytest

from migrator.project.forks import Fork, in_parallel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def test_a_fork_answers_one_large_question_after_another():
    fork, answers = Fork(lambda text: (os.getpid(), text.upper())), []
    for letter in "ab":
        fork.ask(letter * 500_000)
        answers.append(fork.answer())
    fork.close()

    assert [text for _, text in answers] == ["A" * 500_000, "B" * 500_000]
    assert answers[0][0] == answers[1][0] != os.getpid()


def test_a_fork_that_has_died_answers_nothing():
    fork = Fork(lambda number: 1 / number)
    for number in (0, 1):
        fork.ask(number)
        assert fork.answer() is None
    fork.close()


def test_the_jobs_of_a_process_that_dies_are_done_here():
    here, (taken, tell) = os.getpid(), os.pipe()

    def work(number):
        if os.getpid() != here:
            os.write(tell, b"!")
            os._exit(1)
        if number == 0:
            os.read(taken, 1)  # until the other process has taken a job
        return number * 2

    assert in_parallel(work, range(5), 1) == [0, 2, 4, 6, 8]


def test_the_jobs_are_done_here_if_there_is_no_room_for_a_process(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)

    assert in_parallel(lambda number: number * 2, range(3), 2) == [0, 2, 4]


def test_a_caller_may_have_left_sigchld_ignored():
    usual = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert in_parallel(lambda number: number * 2, range(3), 1) == [0, 2, 4]
    finally:
        signal.signal(signal.SIGCHLD, usual)


ENDLESS = """
import os
from migrator.project.forks import in_parallel

def work(_):
    os.write(1, b"!")
    os.read(0, 1)

in_parallel(work, range(3), 2)
"""


def test_busy_processes_end_with_the_one_that_made_them():
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.read(3) == b"!!!"
        run.kill()

        assert select.select([run.stdout], [], [], 60)[0], "a process still holds the pipe"
        assert run.stdout.read() == b""
