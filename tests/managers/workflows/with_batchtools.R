library(batchtools)

registry <- makeRegistry("squares", seed = 1)
registry$cluster.functions <- makeClusterFunctionsSlurm("slurm-simple", array.jobs = FALSE, fs.latency = 0)

task <- function(number) {
  if (number == 3) stop("broken")
  system(if (number == 4) "gate stuck" else "hog 300 0.5")
  number^2
}
batchMap(task, 1:4)
submitJobs(resources = list(walltime = 1200, memory = 700, ncpus = 1))
invisible(waitForJobs(1:3, sleep = 0.5, timeout = 600))
say <- function(...) writeLines(paste(...))
say("sum", reduceResults(`+`, findDone()))
say("errors", findErrors()$job.id)

for (i in 1:6000) if (!file.exists("stuck.reached")) Sys.sleep(0.1)
say("running", findRunning(4)$job.id)
invisible(killJobs(4))
for (i in 1:600) if (nrow(findOnSystem()) > 0) Sys.sleep(0.1)
say("queued", nrow(findOnSystem()))
