"""One question, asked of whitened draws: are these chains stationary at N(0, I)?"""
