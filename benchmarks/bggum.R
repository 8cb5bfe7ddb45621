# One chain of bggum. Arguments: temperatures, warm-up iterations, kept iterations, alpha's limit.
settings <- as.numeric(commandArgs(trailingOnly = TRUE))
answers <- as.matrix(read.csv("answers.csv"))
alpha <- c(1.5, 1.5, 0.25, settings[4])
cpu <- function() sum(proc.time()[1:2])
set.seed(1)

start <- cpu()
sds <- bggum::tune_proposals(answers, settings[2], alpha_prior_params = alpha)
if (settings[1] > 1) {
  temps <- bggum::tune_temperatures(answers, settings[1], 2000, 500, proposal_sds = sds,
                                    alpha_prior_params = alpha)
}
tuned <- cpu()
if (settings[1] > 1) {
  draws <- bggum::ggumMC3(answers, settings[3], settings[2], temps = temps, proposal_sds = sds,
                          alpha_prior_params = alpha)
} else {
  draws <- bggum::ggumMCMC(answers, settings[3], settings[2], proposal_sds = sds,
                           alpha_prior_params = alpha)
}
sampling <- (cpu() - tuned) * settings[3] / (settings[2] + settings[3])

writeLines(format(c(cpu() - start - sampling, sampling)), "times.txt")
write.csv(signif(unclass(draws), 6), "draws.csv", row.names = FALSE)
