# One chain of pscl's probit model. Arguments: warm-up iterations, kept iterations.
settings <- as.numeric(commandArgs(trailingOnly = TRUE))
votes <- pscl::rollcall(as.matrix(read.csv("answers.csv")))
set.seed(1)
seconds <- sum(system.time(
  fit <- pscl::ideal(votes, maxiter = sum(settings), burnin = settings[1], thin = 1,
                     priors = list(xp = 0, xpv = 1, bp = 0, bpv = 0.25))
)[1:2])
draws <- fit$x[, , 1]
colnames(draws) <- paste0("theta", seq_len(ncol(draws)))
writeLines(format(seconds * settings / sum(settings)), "times.txt")
write.csv(draws, "draws.csv", row.names = FALSE)
