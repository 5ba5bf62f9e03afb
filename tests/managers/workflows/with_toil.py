import os

from toil.common import Toil
from toil.job import Job

import tasks


def square(number):
    return tasks.square(number)


def total(numbers, folder):
    with open(os.path.join(folder, "total.txt"), "w") as file:
        print(sum(numbers), file=file)


def broken():
    tasks.broken()


def stuck(folder):
    tasks.stuck(os.path.join(folder, "stuck"))


def squares(job, folder):
    job.addFollowOnFn(total, [job.addChildFn(square, number).rv() for number in (1, 2)], folder)


def begin(job, folder):
    job.addChildJobFn(squares, folder)
    job.addChildFn(broken)
    job.addChildFn(stuck, folder)


if __name__ == "__main__":
    with Toil(Job.Runner.getDefaultArgumentParser().parse_args()) as toil:
        toil.start(Job.wrapJobFn(begin, os.getcwd()))
