"""What the workflows that are written in Python do."""
import os
import subprocess
import time


def square(number):
    subprocess.run(["hog", "300", "0.5"], check=True)
    return number * number


def broken():
    raise ValueError("broken")


def stuck(name="stuck"):
    subprocess.run(["gate", name], check=True)


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.1)
    raise TimeoutError


def wait_for_gate(name="stuck"):
    wait_until(lambda: os.path.exists(name + ".reached"))
