import multiprocessing
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from migrator.engine.pool import in_parallel

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these use fork and signals")


@pytest.fixture(autouse=True)
def no_worker_is_left():
    yield
    assert all(worker.exitcode is not None or not_running(worker.pid) for worker in multiprocessing.active_children())


def not_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def doubled(work=lambda number: number * 2):
    return in_parallel(work, range(3), 2, lambda done: None)


@pytest.mark.parametrize("start_method", ["fork", "spawn"], indirect=True)
def test_workers_answer_large_jobs_in_order(start_method):
    texts, counts = [letter * 500_000 for letter in "abc"], []

    assert in_parallel(str.upper, texts, 2, counts.append) == [text.upper() for text in texts]
    assert counts == [1, 2, 3]


@pytest.mark.parametrize("start_method", ["fork"], indirect=True)
class TestTrouble:
    def test_the_error_of_a_job_is_raised_here(self, start_method):
        with pytest.raises(ZeroDivisionError):
            doubled(lambda number: 1 / number)

    def test_the_jobs_of_a_worker_that_dies_are_done_here(self, start_method):
        here = os.getpid()

        assert doubled(lambda number: os._exit(1) if number and os.getpid() != here else number * 2) == [0, 2, 4]

    @pytest.mark.parametrize("room", [0, 1])
    def test_the_jobs_are_done_here_if_there_is_no_room_for_all_workers(self, start_method, monkeypatch, room):
        allowed = [os.fork] * room

        def fork():
            if not allowed:
                raise BlockingIOError
            return allowed.pop()()

        monkeypatch.setattr(os, "fork", fork)

        assert doubled() == [0, 2, 4]

    def test_a_caller_may_have_left_sigchld_ignored(self, start_method):
        usual = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        try:
            assert doubled() == [0, 2, 4]
        finally:
            signal.signal(signal.SIGCHLD, usual)


ENDLESS = """
import multiprocessing, os, signal, sys
from migrator.engine.pool import in_parallel

def work(_):
    os.write(1, b"!")
    signal.pause()

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    multiprocessing.set_start_method(sys.argv[1])
    try:
        in_parallel(work, range(9), 2, print)
    except KeyboardInterrupt:
        os._exit(130)
"""


@contextmanager
def busy_run(folder, method):
    (folder / "endless.py").write_text(ENDLESS)
    command = [sys.executable, str(folder / "endless.py"), method]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as run:
        assert run.stdout.read(2) == b"!!"
        yield run
        if not select.select([run.stdout], [], [], 60)[0]:
            os.killpg(run.pid, signal.SIGKILL)
            pytest.fail("a process still holds the pipe")
        assert run.stdout.read() == b""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_busy_workers_end_with_a_parent_that_is_killed(tmp_path, method):
    with busy_run(tmp_path, method) as run:
        run.kill()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_ctrl_c_ends_the_workers_without_a_word(tmp_path, method):
    with busy_run(tmp_path, method) as run:
        os.killpg(run.pid, signal.SIGINT)

        assert run.wait(60) == 130
        assert run.stderr.read() == b""
