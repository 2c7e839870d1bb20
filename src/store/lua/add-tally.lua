tally(args[1], 1)
