# One chain of MCMCpack's probit model. Arguments: warm-up iterations, kept iterations.
settings <- as.numeric(commandArgs(trailingOnly = TRUE))
answers <- as.matrix(read.csv("answers.csv"))
seconds <- sum(system.time(
  draws <- MCMCpack::MCMCirt1d(answers, burnin = settings[1], mcmc = settings[2], seed = 1,
                               AB0 = 0.25, theta.start = rnorm(nrow(answers)))
)[1:2])
writeLines(format(seconds * settings / sum(settings)), "times.txt")
write.csv(unclass(draws), "draws.csv", row.names = FALSE)
