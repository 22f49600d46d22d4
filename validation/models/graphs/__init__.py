"""A PyMC model's own graphs, turned into functions of the sampler's vector at little cost."""
