"""Asking several questions at once, and stopping on Ctrl+C."""

import signal
import threading
import time

import pytest

import ragjury
from tests.support.live import echo_cases


def test_ctrl_c_keeps_the_answer_that_is_on_its_way():
    asked = []

    def system(question):
        asked.append(question)
        if asked == ["Say 0", "Say 1"]:
            time.sleep(0.3)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.3)
        return question

    # A test run that was started in the background would ignore the signal.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        ragjury.run(echo_cases(3), system)
    signal.signal(signal.SIGINT, previous_handler)
    ragjury.run(echo_cases(3), system)
    assert asked == ["Say 0", "Say 1", "Say 2"]


def test_the_limit_on_questions_at_once_is_reached_and_kept():
    together = threading.Barrier(3, timeout=30)
    places = threading.Semaphore(3)
    got_a_place = []

    def system(question):
        got_a_place.append(places.acquire(blocking=False))
        together.wait()
        places.release()
        return question

    assert ragjury.run(echo_cases(9), system, concurrency=3).metrics["exact_match"].value == 1
    assert all(got_a_place)
